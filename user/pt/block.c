// SPDX-License-Identifier: GPL-2.0
#include "pt/block.h"

#include <Zydis/Zydis.h>

#include "perfdata/timeline.h"

/* A block that is being decoded. */
struct draft {
	struct block block;
	uint8_t lens[BLOCK_INSTRUCTIONS_MAX];
	ZydisDecoder zydis;
};

static unsigned int block_hash(const void *data)
{
	const struct block *block = data;

	return block->start ^ (uintptr_t)block->dso >> 4 << 12 ^ block->version * 0x9e3779b1;
}

static int block_equal(const void *a, const void *b)
{
	const struct block *x = a, *y = b;

	return x->start == y->start && x->dso == y->dso && x->mode == y->mode &&
	       x->version == y->version;
}

void blocks_init(struct blocks *blocks, struct perf_images *images)
{
	*blocks = (struct blocks){ images,
				   g_hash_table_new_full(block_hash, block_equal, g_free, NULL) };
}

void blocks_release(struct blocks *blocks)
{
	g_clear_pointer(&blocks->all, g_hash_table_unref);
}

static bool end_with(struct block *block, enum block_kind kind, unsigned int flags)
{
	block->kind = kind;
	block->flags = flags | FLOW_BRANCH;
	return true;
}

static bool classify_one_byte(const ZydisDecodedInstruction *insn, struct block *block)
{
	switch (insn->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return end_with(block, BLOCK_CONDITIONAL, FLOW_CONDITIONAL);
	case 0xe8: /* A call that only fetches its own address is not on the CPU's return stack. */
		return end_with(block, insn->raw.imm[0].value.s ? BLOCK_CALL : BLOCK_JUMP,
				FLOW_CALL);
	case 0xe9:
	case 0xeb:
		return end_with(block, BLOCK_JUMP, 0);
	case 0xc2 ... 0xc3:
		return end_with(block, BLOCK_RETURN, FLOW_RETURN);
	case 0xca ... 0xcb:
		return end_with(block, BLOCK_FAR, FLOW_RETURN);
	case 0xcc ... 0xce:
		return end_with(block, BLOCK_FAR, FLOW_CALL | FLOW_INTERRUPT);
	case 0xcf:
		return end_with(block, BLOCK_FAR, FLOW_RETURN | FLOW_INTERRUPT);
	case 0x9a:
		return end_with(block, BLOCK_FAR, FLOW_CALL);
	case 0xea:
		return end_with(block, BLOCK_FAR, 0);
	case 0xff:
		if (insn->raw.modrm.reg == 2 || insn->raw.modrm.reg == 3)
			return end_with(block,
					insn->raw.modrm.reg & 1 ? BLOCK_FAR : BLOCK_INDIRECT_CALL,
					FLOW_CALL);
		if (insn->raw.modrm.reg == 4 || insn->raw.modrm.reg == 5)
			return end_with(block,
					insn->raw.modrm.reg & 1 ? BLOCK_FAR : BLOCK_INDIRECT_JUMP,
					0);
	}
	return false;
}

static bool classify_two_byte(const ZydisDecodedInstruction *insn, struct block *block)
{
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
		return end_with(block, BLOCK_FAR, FLOW_CALL | FLOW_SYSCALL);
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSEXIT:
		return end_with(block, BLOCK_FAR, FLOW_RETURN | FLOW_SYSCALL);
	case ZYDIS_MNEMONIC_VMLAUNCH:
	case ZYDIS_MNEMONIC_VMRESUME:
		return end_with(block, BLOCK_FAR, FLOW_CALL | FLOW_VM_ENTRY);
	case ZYDIS_MNEMONIC_UIRET:
		return end_with(block, BLOCK_FAR, FLOW_RETURN | FLOW_INTERRUPT);
	default:
		if (insn->opcode == 0x22 && insn->raw.modrm.reg == 3)
			block->kind = BLOCK_SET_CR3;
		return block->kind == BLOCK_SET_CR3 ||
		       (insn->opcode >> 4 == 8 &&
			end_with(block, BLOCK_CONDITIONAL, FLOW_CONDITIONAL));
	}
}

/* Returns whether the instruction ends the block. */
static bool append(struct draft *draft, const ZydisDecodedInstruction *insn)
{
	struct block *block = &draft->block;
	bool ends = false;

	block->last = block->target;
	block->target += insn->length;
	block->last_len = draft->lens[block->count++] = insn->length;
	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return false;
	if (insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT)
		ends = classify_one_byte(insn, block);
	else if (insn->opcode_map == ZYDIS_OPCODE_MAP_0F)
		ends = classify_two_byte(insn, block);
	if (ends && block->kind <= BLOCK_CALL)
		block->target += insn->raw.imm[0].value.s;
	return ends;
}

static void draft_init(struct draft *draft, const struct block *key)
{
	static const ZydisMachineMode modes[] = { ZYDIS_MACHINE_MODE_LONG_64,
						  ZYDIS_MACHINE_MODE_LEGACY_32,
						  ZYDIS_MACHINE_MODE_LEGACY_16 };
	static const ZydisStackWidth widths[] = { ZYDIS_STACK_WIDTH_64, ZYDIS_STACK_WIDTH_32,
						  ZYDIS_STACK_WIDTH_16 };

	draft->block = *key;
	draft->block.kind = BLOCK_JUMP;
	draft->block.target = key->start;
	ZydisDecoderInit(&draft->zydis, modes[key->mode], widths[key->mode]);
	ZydisDecoderEnableMode(&draft->zydis, ZYDIS_DECODER_MODE_MINIMAL, true);
}

static bool decode(const struct draft *draft, const uint8_t *code, size_t len,
		   ZydisDecodedInstruction *insn)
{
	return len &&
	       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&draft->zydis, NULL, code, len, insn));
}

static const GArray *pokes_at(const struct perf_dso *dso, uint64_t addr)
{
	return dso == &dso->machine->kernel ? g_hash_table_lookup(dso->machine->pokes, &addr) :
					      NULL;
}

static bool is_poked(const struct perf_dso *dso, uint64_t addr, size_t len)
{
	for (size_t i = 0; i < len && g_hash_table_size(dso->machine->pokes); i++)
		if (pokes_at(dso, addr + i))
			return true;
	return false;
}

static void decode_run(struct blocks *blocks, struct draft *draft)
{
	struct block *block = &draft->block;
	size_t len = 0;
	const uint8_t *code = perf_images_code(blocks->images, block->dso, block->start, &len);
	ZydisDecodedInstruction insn;

	while (block->count < BLOCK_INSTRUCTIONS_MAX) {
		bool is_valid = code && decode(draft, code, len, &insn);

		if (is_poked(block->dso, block->target, is_valid ? insn.length : 1)) {
			block->kind = block->count ? BLOCK_JUMP : BLOCK_POKED;
			return;
		}
		if (!is_valid || append(draft, &insn))
			return;
		code += insn.length;
		len -= insn.length;
	}
}

static struct block *look_up(struct blocks *blocks, const struct block *key)
{
	struct block *block;

	g_mutex_lock(&blocks->lock);
	block = g_hash_table_lookup(blocks->all, key);
	g_mutex_unlock(&blocks->lock);
	return block;
}

/* Another thread may have decoded the same block meanwhile. */
static struct block *publish(struct blocks *blocks, const struct draft *draft)
{
	struct block *block;

	if (!draft->block.count && draft->block.kind != BLOCK_POKED)
		return NULL;
	g_mutex_lock(&blocks->lock);
	block = g_hash_table_lookup(blocks->all, &draft->block);
	if (!block) {
		block = g_malloc(sizeof(*block) + draft->block.count);
		*block = draft->block;
		memcpy(block->lens, draft->lens, block->count);
		g_hash_table_add(blocks->all, block);
	}
	g_mutex_unlock(&blocks->lock);
	return block;
}

struct block *blocks_find(struct blocks *blocks, struct perf_dso *dso, uint64_t offset,
			  enum code_mode mode)
{
	const struct block key = { .start = offset, .dso = dso, .mode = mode };
	struct block *block = look_up(blocks, &key);
	struct draft draft;

	if (block)
		return block;
	draft_init(&draft, &key);
	decode_run(blocks, &draft);
	return publish(blocks, &draft);
}

size_t code_at(struct perf_images *images, struct perf_dso *dso, uint64_t offset, uint64_t time,
	       uint8_t bytes[INSTRUCTION_SIZE_MAX], uint32_t *version)
{
	size_t len = 0, stored = 0;
	const uint8_t *code = perf_images_code(images, dso, offset, &stored);

	for (; len < INSTRUCTION_SIZE_MAX; len++) {
		const GArray *pokes = pokes_at(dso, offset + len);
		unsigned int done = timeline_count(pokes, time);

		if (done)
			bytes[len] = g_array_index(pokes, struct perf_poke, done - 1).after;
		else if (pokes)
			bytes[len] = g_array_index(pokes, struct perf_poke, 0).before;
		else if (code && len < stored)
			bytes[len] = code[len];
		else
			break;
		*version += done;
	}
	return len;
}

struct block *blocks_find_poked(struct blocks *blocks, const struct block *stub, uint64_t time)
{
	struct block key = {
		.start = stub->start, .dso = stub->dso, .mode = stub->mode, .version = 1
	};
	uint8_t bytes[INSTRUCTION_SIZE_MAX];
	size_t len = code_at(blocks->images, key.dso, key.start, time, bytes, &key.version);
	struct block *block = look_up(blocks, &key);
	ZydisDecodedInstruction insn;
	struct draft draft;

	if (block)
		return block;
	draft_init(&draft, &key);
	if (decode(&draft, bytes, len, &insn))
		append(&draft, &insn);
	return publish(blocks, &draft);
}
