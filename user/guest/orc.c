// SPDX-License-Identifier: GPL-2.0
#include "guest/orc.h"

#include "base/cursor.h"
#include "guest/x86.h"

enum orc_reg {
	REG_INVALID,
	REG_UNDEFINED,
	REG_PREV_SP,
	REG_SP_INDIRECT,
	REG_BP_INDIRECT,
	REG_DWARF, /* and up: plus the register's DWARF number */
};

#define AX (REG_DWARF + 0)
#define DX (REG_DWARF + 1)
#define DI (REG_DWARF + 5)
#define BP (REG_DWARF + X86_64_BP)
#define SP (REG_DWARF + X86_64_SP)
#define R10 (REG_DWARF + 10)
#define R13 (REG_DWARF + 13)

/* The oldest numbers, with AX as the stable series added it; and those of 7.1. */
static const uint8_t registers[2][16] = {
	{ REG_UNDEFINED, REG_PREV_SP, DX, DI, BP, SP, R10, R13, REG_BP_INDIRECT, REG_SP_INDIRECT,
	  AX },
	{ REG_UNDEFINED, AX, DX, SP, BP, DI, R10, R13, REG_PREV_SP, REG_SP_INDIRECT,
	  REG_BP_INDIRECT },
};

enum orc_type {
	TYPE_UNDEFINED,
	TYPE_END,
	TYPE_CALL,
	TYPE_REGS,
	TYPE_REGS_PARTIAL,
	TYPE_INVALID
};

struct entry {
	int16_t sp_offset, bp_offset;
	uint16_t flags;
};

static uint64_t raw_entry(const struct orc *orc, uint32_t i)
{
	return cursor_uint(
		&(struct cursor){ orc->entries + (size_t)i * ORC_ENTRY_BYTES, ORC_ENTRY_BYTES },
		ORC_ENTRY_BYTES);
}

static unsigned int commonest(const uint32_t counts[16], unsigned int from)
{
	unsigned int best = from;

	for (unsigned int i = from; i < 16; i++)
		if (counts[i] > counts[best])
			best = i;
	return best;
}

/* Most entries are calls whose frame is found from SP, and BP is mostly saved in that frame. */
enum orc_format orc_detect(const struct orc *orc)
{
	uint32_t sp_regs[16] = {}, bp_regs[16] = {}, types[16] = {};
	unsigned int sp, bp, type, high_bits = 0;

	for (uint32_t i = 0; i < orc->count; i++) {
		uint16_t flags = raw_entry(orc, i) >> 32;

		sp_regs[flags & 15]++;
		bp_regs[flags >> 4 & 15]++;
		types[flags >> 8 & 15] += !!(flags & 15);
		high_bits |= flags;
	}
	sp = commonest(sp_regs, 1);
	bp = commonest(bp_regs, 1);
	type = commonest(types, 0);
	if (sp_regs[sp] < orc->count / 4)
		return ORC_UNKNOWN;
	if (registers[1][sp] == SP && registers[1][bp] == REG_PREV_SP)
		return type == TYPE_CALL ? ORC_7_1 : ORC_UNKNOWN;
	if ((registers[0][sp] != SP && registers[0][sp] != BP) || registers[0][bp] != REG_PREV_SP)
		return ORC_UNKNOWN;
	if (type == TYPE_CALL)
		return ORC_6_4;
	return type ? ORC_UNKNOWN : high_bits & 0x800 ? ORC_6_3 : ORC_4_14;
}

static enum orc_type type_of(uint16_t flags, enum orc_format format)
{
	if (flags >> 12)
		return TYPE_INVALID;
	if (format >= ORC_6_4)
		return MIN(flags >> 8 & 7, TYPE_INVALID);
	return flags & 15 ? TYPE_CALL + (flags >> 8 & 3) : TYPE_UNDEFINED;
}

static bool set_cfa(struct guestcc_rule *rule, unsigned int reg, int16_t offset)
{
	rule->cfa_off = offset;
	if (reg >= REG_DWARF) {
		rule->cfa_reg = reg - REG_DWARF;
	} else if (reg == REG_BP_INDIRECT) {
		rule->cfa = GUESTCC_CFA_LOAD;
		rule->cfa_reg = X86_64_BP;
	} else if (reg == REG_SP_INDIRECT) {
		rule->cfa = GUESTCC_CFA_LOAD;
		rule->cfa_reg = X86_64_SP;
		rule->cfa_off = 0;
		rule->cfa_add = offset;
	} else {
		return false;
	}
	return true;
}

static bool make_rule(const struct entry *entry, enum orc_format format, struct guestcc_rule *rule)
{
	const uint8_t *numbers = registers[format == ORC_7_1];
	unsigned int bp = numbers[entry->flags >> 4 & 15];
	enum orc_type type = type_of(entry->flags, format);

	*rule = (struct guestcc_rule){ .kind = GUESTCC_RULE_STOP };
	if (type == TYPE_UNDEFINED || type == TYPE_END)
		return true;
	*rule = type == TYPE_CALL ? x86_call_rule(0) :
		type == TYPE_REGS ? x86_regs_rule(8) :
				    x86_iret_rule(0);
	if (bp == REG_PREV_SP || bp == BP) {
		rule->fp = bp == BP ? GUESTCC_SAVED_AT_FP : GUESTCC_SAVED_AT_CFA;
		rule->fp_off = entry->bp_offset;
	} else if (bp != REG_UNDEFINED) {
		return false;
	}
	return type != TYPE_INVALID && set_cfa(rule, numbers[entry->flags & 15], entry->sp_offset);
}

/* A kernel has a million entries but a few thousand kinds, so most are looked up, not converted. */
struct memo {
	uint64_t raw[1024];
	uint32_t id[1024];
};

static uint32_t rule_id(struct memo *memo, uint64_t raw, enum orc_format format, struct rows *table)
{
	unsigned int slot = raw * 0x9e3779b97f4a7c15ULL >> 54;
	struct entry entry = { raw, raw >> 16, raw >> 32 };
	struct guestcc_rule rule;

	if (memo->raw[slot] != raw || !memo->id[slot]) {
		memo->raw[slot] = raw;
		memo->id[slot] = make_rule(&entry, format, &rule) ? rows_add_rule(table, &rule) : 0;
	}
	return memo->id[slot];
}

bool orc_convert(const struct orc *orc, enum orc_format format, struct rows *table)
{
	struct cursor ips = { orc->ips, (size_t)orc->count * 4 };
	struct memo memo = {};
	uint64_t last = 0;

	for (uint32_t i = 0; i < orc->count; i++) {
		uint64_t addr = orc->ips_gva + 4ULL * i + (int32_t)cursor_le32(&ips);
		uint32_t id;

		if (addr - table->start >= table->len)
			continue;
		id = rule_id(&memo, raw_entry(orc, i), format, table);
		if (!id || addr < last || table->rules.last > UINT16_MAX) {
			rows_release(table);
			return false;
		}
		rows_append(table, addr, id);
		last = addr;
	}
	return true;
}
