// SPDX-License-Identifier: GPL-2.0
/*
 * Rules for arch/arm64/kernel/entry.S, where a stack crosses an exception or leaves the interrupt
 * stack. They are read off the guest's own instructions, so they need no symbol's offset.
 */
#include "guest/arm64.h"
#include "guest/regions.h"

#define STUB_MAX 2048 /* bytes */
#define VECTOR_SIZE 128
#define TRAMPOLINE_MAX (12 << 10)
#define FP 29
#define SP 31

/* The start of struct pt_regs is the user's ABI: x0 to x30, sp, pc and pstate. */
#define SAVED(reg) (8 * (reg))

#define STP_X28_X29 0xa90e77fc /* to [sp, #SAVED(28)] */
#define STP_PC_PSTATE 0xa9105ff6 /* x22 and x23, to [sp, #SAVED(32)] */
#define MSR_SP_EL0 0xd518411c /* from x28; x21 then has the user's */
#define BR_X29 0xd61f03a0
#define ERET 0xd69f03e0
#define IS_ADD(insn, to, from) (((insn)&0xffc003ff) == (0x91000000 | (from) << 5 | (to)))
#define IS_BLR(insn) (((insn)&0xfffffc1f) == 0xd63f0000)
#define CONSTANT(insn) ((insn) >> 10 & 0xfff)

struct maker {
	struct kernel *kernel;
	GArray *patches;
	int32_t record_offset; /* of the frame record in struct pt_regs */
};

static const struct guestcc_rule root = { .kind = GUESTCC_RULE_ROOT };

static bool is_entry(const char *name)
{
	return (g_str_has_prefix(name, "el0t_") || g_str_has_prefix(name, "el1h_")) &&
	       !g_str_has_suffix(name, "_handler");
}

bool arm64_is_stub(const char *name)
{
	static const char *const others[] = { "vectors",
					      "__bp_harden_el1_vectors",
					      "ret_to_user",
					      "ret_to_kernel",
					      "ret_from_fork",
					      "call_on_irq_stack",
					      "__primary_switched",
					      "__secondary_switched",
					      "m_next",
					      NULL };

	return is_entry(name) || g_strv_contains(others, name);
}

/* The interrupted registers are in struct pt_regs, which @reg points @offset bytes into. */
static struct guestcc_rule all_saved(unsigned int reg, int32_t offset)
{
	return (struct guestcc_rule){
		.kind = GUESTCC_RULE_TRAP,
		.cfa_reg = reg,
		.cfa_off = -offset,
		.pc = GUESTCC_SAVED_AT_CFA,
		.fp = GUESTCC_SAVED_AT_CFA,
		.aux = GUESTCC_SAVED_AT_CFA,
		.fp_off = SAVED(29),
		.aux_off = SAVED(30),
		.sp_off = SAVED(31),
		.pc_off = SAVED(32),
	};
}

/* They are where the exception left them. Of the kernel's stack pointer a lower bound will do. */
static struct guestcc_rule none_saved(bool from_user)
{
	return (struct guestcc_rule){
		.kind = GUESTCC_RULE_TRAP,
		.cfa_reg = SP,
		.pc_off = GUESTCC_A64_ELR,
		.sp_off = from_user ? GUESTCC_A64_SP_EL0 : FP,
	};
}

static void add(struct maker *m, uint64_t start, uint64_t len, struct guestcc_rule rule)
{
	g_array_append_vals(m->patches, &(struct patch){ start, start + len, rule }, 1);
}

static uint32_t insn_at(struct maker *m, uint64_t addr)
{
	return guest_uint(&m->kernel->space, addr, 4);
}

/* In a callee the stack pointer is not known, but the frame pointer comes back. */
static void add_saved(struct maker *m, uint64_t at)
{
	bool call = A64_BL(insn_at(m, at)) && m->record_offset;

	add(m, at, 4, call ? all_saved(FP, m->record_offset) : all_saved(SP, 0));
}

static void add_entry(struct maker *m, uint64_t at, uint64_t end, bool from_user)
{
	struct guestcc_rule rule = none_saved(from_user);
	uint32_t insn;

	do {
		insn = insn_at(m, at);
		add(m, at, 4, rule);
		if (insn == STP_X28_X29) {
			rule.fp = GUESTCC_SAVED_AT_CFA;
			rule.fp_off = SAVED(29);
		} else if (insn == MSR_SP_EL0) {
			rule.sp_off = 21;
		} else if (IS_ADD(insn, FP, SP)) {
			m->record_offset = CONSTANT(insn);
		}
		at += 4;
	} while (at < end && insn != STP_PC_PSTATE);
	for (; at < end; at += 4)
		add_saved(m, at);
}

/* Each way out pops struct pt_regs, and then returns, or goes to the trampoline through x29. */
static void add_exit(struct maker *m, uint64_t at, uint64_t end, bool to_user)
{
	for (bool popped = false; at < end; at += 4) {
		struct guestcc_rule rule = none_saved(to_user);
		uint32_t insn = insn_at(m, at);

		if (insn == BR_X29)
			rule.fp = GUESTCC_SAVED_LOST;
		if (popped)
			add(m, at, 4, rule);
		else
			add_saved(m, at);
		popped = (popped && insn != BR_X29 && insn != ERET) || IS_ADD(insn, SP, SP);
	}
}

/* The hardened copies, and the trampoline that enters just after a vector's start, borrow x30. */
static void add_vectors(struct maker *m, uint64_t start, bool hardened)
{
	for (int i = 0; i < (hardened ? 48 : 16); i++) {
		struct guestcc_rule rule = none_saved(i % 16 >= 8), no_link = rule;
		uint64_t at = start + (uint64_t)i * VECTOR_SIZE;

		no_link.aux = GUESTCC_SAVED_LOST;
		add(m, at, 4, rule);
		add(m, at + 4, 4, no_link);
		add(m, at + 8, VECTOR_SIZE - 8, hardened ? no_link : rule);
	}
}

/* A kernel thread's function is called through a register. */
static void add_first_frame(struct maker *m, uint64_t at, uint64_t end)
{
	for (; at < end; at += 4) {
		if (IS_BLR(insn_at(m, at)))
			add(m, at, 4, root);
		else
			add_saved(m, at);
	}
}

/* An ordinary frame record, but on another stack, which only a rule may lead to. */
static void add_stack_switch(struct maker *m, uint64_t at, uint64_t end)
{
	const struct guestcc_rule record = {
		.kind = GUESTCC_RULE_CALL,
		.cfa_reg = FP,
		.cfa_off = 16,
		.pc = GUESTCC_SAVED_AT_CFA,
		.fp = GUESTCC_SAVED_AT_CFA,
		.aux = GUESTCC_SAVED_LOST,
		.pc_off = -8,
		.fp_off = -16,
	};
	uint64_t start = 0;

	for (; at < end && !IS_ADD(insn_at(m, at), SP, FP); at += 4) {
		if (IS_ADD(insn_at(m, at), FP, SP))
			start = at + 4;
	}
	if (start && at < end)
		add(m, start, at + 4 - start, record);
}

static void add_stub(struct maker *m, const char *name, uint64_t start, uint64_t end)
{
	if (is_entry(name))
		add_entry(m, start, end, name[2] == '0');
	else if (g_str_has_suffix(name, "vectors"))
		add_vectors(m, start, *name == '_');
	else if (g_str_has_prefix(name, "ret_to_"))
		add_exit(m, start, end, !strcmp(name, "ret_to_user"));
	else if (!strcmp(name, "ret_from_fork"))
		add_first_frame(m, start, end);
	else if (!strcmp(name, "call_on_irq_stack"))
		add_stack_switch(m, start, end);
	else if (g_str_has_suffix(name, "_switched"))
		add(m, start, end - start, root);
}

/* The first mapped address that the code builds with MOVN, MOVZ and MOVK, or 0. */
static uint64_t find_trampoline(struct maker *m, uint64_t at)
{
	uint64_t value = 0, gpa;

	for (uint64_t end = at + STUB_MAX; at < end && insn_at(m, at) != ERET; at += 4) {
		uint32_t insn = insn_at(m, at), shift = (insn >> 21 & 3) * 16;
		uint64_t part = (uint64_t)(insn >> 5 & 0xffff) << shift;

		if ((insn & 0x9f800000) != 0x92800000) {
			if (value >> 63 && guest_translate(&m->kernel->space, value, &gpa))
				return value;
			value = 0;
		} else if ((insn >> 29 & 3) == 3) {
			value = (value & ~(0xffffULL << shift)) | part;
		} else {
			value = insn >> 30 & 1 ? part : ~part;
		}
	}
	return 0;
}

/*
 * With page-table isolation, the way in and out runs at a second address that has no symbols. It
 * borrows x29 and x30, so only the user's address is certain there.
 */
static void add_trampoline(struct maker *m, uint64_t ret_to_user)
{
	uint64_t inside = find_trampoline(m, ret_to_user), start = inside - TRAMPOLINE_MAX;
	struct region *region =
		inside ? regions_prepare(m->kernel, start, 2 * TRAMPOLINE_MAX, inside) : NULL;
	struct guestcc_rule rule = none_saved(true);

	if (!region)
		return;
	rule.fp = rule.aux = GUESTCC_SAVED_LOST;
	rows_append(&region->rows, start, rows_add_rule(&region->rows, &rule));
	g_strlcpy(region->name, "trampoline", sizeof(region->name));
	symtab_add(&region->own_symbols,
		   &(struct symbol){ start, region->rows.len, "entry_trampoline",
				     .rank = SYMBOL_LOCAL });
	regions_commit(m->kernel, region);
}

void arm64_make_rules(struct kernel *kernel)
{
	g_autoptr(GArray) patches = g_array_new(false, false, sizeof(struct patch));
	struct maker m = { kernel, patches };
	uint64_t ret_to_user;

	kernel->frame_pointers = true;
	/* In order of address, which puts the entries before what needs their record's offset. */
	for (guint i = 0; i < kernel->stubs->len; i++) {
		const struct stub *stub = &g_array_index(kernel->stubs, struct stub, i);
		struct symbol symbol;

		if (symtab_find(&kernel->symbols, stub->addr, &symbol) &&
		    symbol.start == stub->addr)
			add_stub(&m, stub->name, stub->addr,
				 stub->addr + MIN(symbol.size, STUB_MAX));
	}
	for (guint i = 0; i < kernel->regions->len; i++)
		rows_patch(&((struct region *)kernel->regions->pdata[i])->rows, patches);
	if (symtab_address_of(&kernel->symbols, "ret_to_user", &ret_to_user))
		add_trampoline(&m, ret_to_user);
}
