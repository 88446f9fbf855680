// SPDX-License-Identifier: GPL-2.0
/* A stub is named by the relocation of the GOT slot that it jumps through, so order is no matter. */
#include "symbols/plt.h"

#include <stdio.h>

#include "base/cursor.h"
#include "symbols/cfi_entry.h"

#define STUB 16
#define STUBS_MAX 65536
#define RELOCATIONS_MAX 65536
#define OTHER_RELOCATIONS_MAX 4096 /* those with symbols come last, after the many without */

struct stubs {
	const struct source *source;
	const struct symbol_table *dynsym;
	uint64_t got;
	GHashTable *slots; /* a symbol's index, by the address of its slot */
};

static void add_slots(struct stubs *s, const Elf64_Shdr *section, uint64_t max)
{
	unsigned int word = s->dynsym->head->word;
	SCOPED(excerpt) table = {};
	uint64_t size, count;

	if (!section)
		return;
	size = word * (section->sh_type == SHT_RELA ? 3 : 2);
	count = MIN(section->sh_size / size, max);
	section_copy_range(s->source, section->sh_offset + section->sh_size - count * size,
			   count * size, &table);
	for (uint64_t at = 0; at < table.size; at += size) {
		struct cursor c = { excerpt_at(&table, at, size), size };
		uint64_t slot, symbol;

		if (!c.data)
			continue;
		slot = cursor_uint(&c, word);
		symbol = cursor_uint(&c, word) >> (word == 8 ? 32 : 8);
		if (symbol)
			g_hash_table_insert(s->slots, GSIZE_TO_POINTER(slot),
					    GSIZE_TO_POINTER(symbol));
	}
}

/* [endbr] [bnd] jmp *slot */
static uint64_t x86_slot(const struct stubs *s, struct cursor c, uint64_t addr)
{
	uint16_t opcode;
	int32_t operand;

	c.off = memcmp(c.data, "\xf3\x0f\x1e", 3) ? 0 : 4;
	c.off += c.data[c.off] == 0xf2;
	opcode = cursor_le16(&c);
	operand = cursor_le32(&c);
	if (c.overrun)
		return 0;
	if (s->dynsym->head->machine == EM_X86_64)
		return opcode == 0x25ff ? addr + c.off + operand : 0;
	if (opcode == 0xa3ff) /* from ebx, which holds the GOT's address */
		return (uint32_t)(s->got + operand);
	return opcode == 0x25ff ? (uint32_t)operand : 0;
}

/* adrp x16, slot; ldr x17, [x16, :lo12:slot] */
static uint64_t arm64_slot(struct cursor c, uint64_t addr)
{
	uint32_t adrp = cursor_le32(&c), ldr = cursor_le32(&c);
	int64_t pages = (int32_t)((adrp >> 5 << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;
	return (addr & ~0xfffULL) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

static void add_name(const struct stubs *s, uint64_t slot, uint64_t addr, size_t size,
		     struct symtab *tab)
{
	size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(s->slots, GSIZE_TO_POINTER(slot)));
	Elf64_Sym symbol;
	const char *name = slot && index ? symbol_table_get(s->dynsym, index, &symbol) : NULL;
	char text[512];

	if (name && snprintf(text, sizeof(text), "%s@plt", name) < sizeof(text))
		symtab_add(tab, &(struct symbol){ addr, size, text, .rank = SYMBOL_LOCAL });
}

static void name_stubs(const struct stubs *s, const Elf64_Shdr *section, struct symtab *tab)
{
	bool arm = s->dynsym->head->machine == EM_AARCH64;
	/* arm64's stubs are longer when they have a landing pad or check a signature. */
	size_t step = arm ? 4 : section->sh_entsize == 8 ? 8 : STUB, size = arm ? STUB : step;
	SCOPED(excerpt) code = {};

	section_copy_range(s->source, section->sh_offset, MIN(section->sh_size, STUBS_MAX * STUB),
			   &code);
	for (uint64_t at = 0; at < code.size; at += step) {
		struct cursor c = { excerpt_at(&code, at, size), size };
		uint64_t addr = section->sh_addr + at;

		if (c.data)
			add_name(s, arm ? arm64_slot(c, addr) : x86_slot(s, c, addr), addr, size,
				 tab);
	}
}

/* A lazy x86 stub has pushed its index @pushed bytes into it. The others push nothing. */
static struct guestcc_rule stub_rule(const struct cfi_machine *machine, int pushed)
{
	struct guestcc_rule rule = { .kind = GUESTCC_RULE_CALL, .cfa_reg = machine->sp };

	if (machine->link_register) {
		rule.pc_off = machine->aux;
		return rule;
	}
	rule.cfa = pushed ? GUESTCC_CFA_PLT : GUESTCC_CFA_REG;
	rule.cfa_off = machine->word;
	rule.cfa_add = pushed;
	rule.pc = GUESTCC_SAVED_AT_CFA;
	rule.pc_off = -(int)machine->word;
	return rule;
}

/*
 * i386 code finds its GOT through "mov (%esp), REG; ret". The copies in crti.o and crtbegin.o have
 * no unwind entry, and yet serve the whole program. _init calls the first; the other is near it.
 */
static void add_thunks(struct plt *plt, const struct stubs *s, const Elf64_Shdr *init)
{
	const struct elf_head *head = s->dynsym->head;
	unsigned int count = PLT_SECTIONS;
	uint8_t code[512], *call;
	uint64_t addr, offset;

	if (!init || !source_read(s->source, init->sh_offset, code, 20))
		return;
	call = memchr(code, 0xe8, 16);
	if (!call)
		return;
	addr = (uint32_t)(init->sh_addr + (call + 5 - code) +
			  cursor_le32(&(struct cursor){ call + 1, 4 }));
	if (!elf_head_locate(head, addr, &offset) ||
	    !source_read(s->source, offset, code, sizeof(code)))
		return;
	for (size_t at = 0; at + 4 <= sizeof(code) && count < PLT_RANGES; at++) {
		if (code[at] == 0x8b && (code[at + 1] & 0xc7) == 4 &&
		    !memcmp(code + at + 2, "\x24\xc3", 2))
			plt->ranges[count++] =
				(struct plt_range){ addr + at, 4,
						    stub_rule(cfi_machine_of(EM_386), 0) };
	}
}

void plt_load(struct plt *plt, const struct source *source, const struct elf_sections *sections,
	      const struct symbol_table *dynsym, const struct dynamic *dynamic, struct symtab *tab)
{
	static const char *const names[PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got" };
	const struct cfi_machine *machine = cfi_machine_of(dynsym->head->machine);
	g_autoptr(GHashTable) slots = g_hash_table_new(NULL, NULL);
	struct stubs s = { source, dynsym, dynamic->got, slots };
	bool is_i386 = dynsym->head->machine == EM_386;
	int pushed = elf_sections_find(sections, ".plt.sec") ? 9 : 11;

	if (!machine)
		return;
	add_slots(&s, elf_sections_find(sections, is_i386 ? ".rel.plt" : ".rela.plt"),
		  RELOCATIONS_MAX);
	if (elf_sections_find(sections, ".plt.got"))
		add_slots(&s, elf_sections_find(sections, is_i386 ? ".rel.dyn" : ".rela.dyn"),
			  OTHER_RELOCATIONS_MAX);
	for (int i = 0; i < PLT_SECTIONS; i++) {
		const Elf64_Shdr *section = elf_sections_find(sections, names[i]);
		/* .plt starts with the code that calls the dynamic linker, which is no stub. */
		uint64_t skipped = i ? 0 : machine->link_register ? 2 * STUB : STUB;

		if (!section || section->sh_size <= skipped)
			continue;
		name_stubs(&s, section, tab);
		plt->ranges[i] =
			(struct plt_range){ section->sh_addr + skipped, section->sh_size - skipped,
					    stub_rule(machine, i ? 0 : pushed) };
	}
	if (is_i386)
		add_thunks(plt, &s, elf_sections_find(sections, ".init"));
}

const struct guestcc_rule *plt_rule(const struct plt *plt, uint64_t addr)
{
	for (int i = 0; i < PLT_RANGES; i++) {
		if (addr - plt->ranges[i].start < plt->ranges[i].size)
			return &plt->ranges[i].rule;
	}
	return NULL;
}
