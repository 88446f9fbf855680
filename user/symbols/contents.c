// SPDX-License-Identifier: GPL-2.0
#include "symbols/contents.h"

#define ENTRY_CODE_MAX 128 /* bytes of a _start that has no unwind entry */

/* Linux's struct rt_sigframe on arm64: siginfo, ucontext up to its mcontext, the fault address. */
#define ARM64_SIGNAL_REG(n) (128 + 176 + 8 + 8 * (n))

void layout_read(struct layout *layout, const struct elf_head *head)
{
	unsigned int count = 0;

	*layout = (struct layout){ .machine = head->machine };
	for (unsigned int i = 0; i < head->segment_count && count < CONTENTS_SEGMENTS_MAX; i++) {
		const Elf64_Phdr *segment = &head->segments[i];

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		layout->segments[count].offset = segment->p_offset;
		layout->segments[count].size = segment->p_filesz;
		layout->segments[count++].addr = segment->p_vaddr;
	}
}

const struct guestcc_rule *layout_fallback_rule(const struct layout *layout)
{
	static const struct guestcc_rule stop = { .kind = GUESTCC_RULE_STOP };

	/* x86 code with tables seldom keeps a frame pointer. Arm's does. */
	return layout->machine == EM_AARCH64 || layout->machine == EM_ARM ? NULL : &stop;
}

/* It keeps the program's headers, though not always their offsets, and none of its code. */
static bool is_debug_file(const struct elf_sections *sections)
{
	for (unsigned int i = 0; i < sections->count; i++) {
		if (sections->headers[i].sh_flags & SHF_EXECINSTR)
			return sections->headers[i].sh_type == SHT_NOBITS;
	}
	return false;
}

static bool keep_better_cfi(struct cfi *kept, struct cfi *fresh)
{
	bool better = cfi_coverage(fresh) > cfi_coverage(kept);

	if (better) {
		cfi_release(kept);
		*kept = *fresh;
		*fresh = (struct cfi){};
	}
	return better;
}

static void take_eh_frame(struct contents *c, const struct source *source,
			  const struct elf_head *head, const struct elf_sections *sections)
{
	bool has_none = !elf_head_segment(head, PT_GNU_EH_FRAME) && sections->count &&
			!elf_sections_find(sections, ".eh_frame");
	SCOPED(cfi) fresh = {};

	cfi_load_eh_frame(&fresh, source, head, sections);
	keep_better_cfi(&c->eh_frame, &fresh);
	c->has_tables = c->eh_frame.whole || has_none || !cfi_machine_of(head->machine);
}

/* Returns whether this copy had all of them. */
static bool take_dynamic_symbols(struct contents *c, const struct source *source,
				 const struct elf_head *head, const struct elf_sections *sections)
{
	SCOPED(symbol_table) dynsym = {};
	struct dynamic dynamic;
	bool listed = symbol_table_load(&dynsym, source, head, sections, SHT_DYNSYM);

	dynamic_read(&dynamic, source, head);
	if (elf_head_segment(head, PT_INTERP) || (dynamic.is_whole && !dynamic.needs_libraries))
		c->entry = head->entry;
	if (!listed)
		symbol_table_load_dynamic(&dynsym, source, head, &dynamic);
	plt_load(&c->plt, source, sections, &dynsym, &dynamic, &c->symbols);
	if (head->machine == EM_AARCH64 && source->memory)
		c->sigreturn = symbol_table_address_of(&dynsym, "__kernel_rt_sigreturn");
	return symbol_table_add_to(&dynsym, sections, &c->symbols) || (!listed && sections->count);
}

/* Returns false if the file has a .symtab that is not all here. */
static bool take_symtab(struct contents *c, const struct source *source,
			const struct elf_head *head, const struct elf_sections *sections)
{
	SCOPED(symbol_table) table = {};

	if (c->has_symtab || !symbol_table_load(&table, source, head, sections, SHT_SYMTAB))
		return true;
	c->has_symtab = symbol_table_add_to(&table, sections, &c->symbols);
	return c->has_symtab;
}

static void mark_ends_of_code(struct contents *c, const struct elf_sections *sections)
{
	for (unsigned int i = 0; i < sections->count; i++) {
		const Elf64_Shdr *section = &sections->headers[i];

		if (section->sh_flags & SHF_EXECINSTR)
			symtab_add_end(&c->symbols, section->sh_addr + section->sh_size);
	}
}

static bool take_program(struct contents *c, const struct source *source,
			 const struct elf_head *head, const struct elf_sections *sections)
{
	bool whole = take_dynamic_symbols(c, source, head, sections);

	layout_read(&c->layout, head);
	if (!c->has_tables)
		take_eh_frame(c, source, head, sections);
	if (!c->has_symtab)
		whole &= symbol_tables_add_debugdata(source, head, sections, &c->symbols);
	return whole && c->has_tables && (sections->count || !head->section_count);
}

unsigned int contents_take(void *ctx, const struct source *source, const struct elf_head *head)
{
	SCOPED(elf_sections) sections = {};
	struct contents *c = ctx;
	bool whole;

	elf_sections_read(&sections, head, source);
	mark_ends_of_code(c, &sections);
	whole = take_symtab(c, source, head, &sections);
	if (!c->has_program && !is_debug_file(&sections))
		c->has_program = take_program(c, source, head, &sections) && whole;
	if (!c->debug_frame.whole) {
		SCOPED(cfi) fresh = {};

		cfi_load_debug_frame(&fresh, source, head, &sections);
		keep_better_cfi(&c->debug_frame, &fresh);
	}
	if (!c->inlines.own.loaded)
		debug_info_load(&c->inlines.own, source, head, &sections);
	return (c->has_program ? 0 : FILES_WANT_PROGRAM) |
	       (c->has_symtab && c->inlines.own.loaded ? 0 : FILES_WANT_DEBUG);
}

void contents_finish(struct contents *contents)
{
	symtab_finish(&contents->symbols);
}

#define SWAP(a, b)                         \
	do {                               \
		__typeof__(a) other = (a); \
		(a) = (b);                 \
		(b) = other;               \
	} while (0)

bool contents_improve(struct contents *kept, struct contents *fresh)
{
	bool changed = keep_better_cfi(&kept->eh_frame, &fresh->eh_frame) |
		       keep_better_cfi(&kept->debug_frame, &fresh->debug_frame);

	if (fresh->symbols.functions > kept->symbols.functions || fresh->has_program) {
		SWAP(kept->symbols, fresh->symbols);
		kept->plt = fresh->plt;
		changed = true;
	}
	if (fresh->inlines.own.loaded && !kept->inlines.own.loaded) {
		SWAP(kept->inlines, fresh->inlines);
		changed = true;
	}
	if (fresh->layout.machine && !kept->layout.machine) {
		kept->layout = fresh->layout;
		changed = true;
	}
	kept->entry = kept->entry ?: fresh->entry;
	kept->sigreturn = fresh->sigreturn;
	kept->has_tables |= fresh->has_tables;
	kept->has_program |= fresh->has_program;
	return changed;
}

/* The dynamic linker's _start and musl's have no entry to say that nothing called them. */
static bool is_entry_code(const struct contents *c, uint64_t addr)
{
	return c->entry && addr - c->entry < ENTRY_CODE_MAX && c->eh_frame.whole &&
	       !cfi_starts_between(&c->eh_frame, c->entry, addr) &&
	       cfi_starts_between(&c->eh_frame, addr, c->entry + 2 * ENTRY_CODE_MAX);
}

const struct guestcc_rule *contents_rule(struct contents *c, uint64_t addr)
{
	static const struct guestcc_rule root = { .kind = GUESTCC_RULE_ROOT };
	/* The trampoline has had no unwind entry since Linux 5.8. */
	static const struct guestcc_rule arm64_signal = {
		.kind = GUESTCC_RULE_SIGNAL,
		.cfa_reg = 31,
		.pc = GUESTCC_SAVED_AT_CFA,
		.fp = GUESTCC_SAVED_AT_CFA,
		.aux = GUESTCC_SAVED_AT_CFA,
		.fp_off = ARM64_SIGNAL_REG(29),
		.aux_off = ARM64_SIGNAL_REG(30),
		.sp_off = ARM64_SIGNAL_REG(31),
		.pc_off = ARM64_SIGNAL_REG(32),
	};
	const struct guestcc_rule *rule;

	/* Its two instructions, and the one before, in which a return address is looked up. */
	if (c->sigreturn && addr - (c->sigreturn - 4) < 12)
		return &arm64_signal;
	rule = cfi_rule(&c->eh_frame, addr)	       ?:
		       cfi_rule(&c->debug_frame, addr) ?:
							 plt_rule(&c->plt, addr);
	if (rule && (c->has_tables || rule->kind != GUESTCC_RULE_STOP))
		return rule;
	/* A handler returns to a trampoline's first byte, and not every entry starts before that. */
	rule = cfi_rule(&c->eh_frame, addr + 1);
	if (rule && rule->kind == GUESTCC_RULE_SIGNAL)
		return rule;
	if (is_entry_code(c, addr))
		return &root;
	return c->has_tables ? NULL : layout_fallback_rule(&c->layout);
}

size_t contents_bytes(const struct contents *c)
{
	return cfi_bytes(&c->eh_frame) + cfi_bytes(&c->debug_frame) + symtab_bytes(&c->symbols) +
	       inlines_bytes(&c->inlines);
}

void contents_release(struct contents *c)
{
	cfi_release(&c->eh_frame);
	cfi_release(&c->debug_frame);
	symtab_release(&c->symbols);
	inlines_release(&c->inlines);
	*c = (struct contents){};
}
