// SPDX-License-Identifier: GPL-2.0
/* Runs an entry's program once, following only the registers that the unwinder recovers. */
#include <dwarf.h>

#include "symbols/cfi_entry.h"
#include "symbols/leb128.h"

#define REMEMBERED_MAX 16

enum column {
	COLUMN_PC,
	COLUMN_FP,
	COLUMN_AUX,
	COLUMN_SP,
	COLUMNS
};

/* Beyond enum guestcc_saved. */
#define SAVED_UNDEFINED GUESTCC_SAVED_KINDS
#define SAVED_IN_REGISTER (GUESTCC_SAVED_KINDS + 1) /* numbered by the offset */
#define CFA_UNKNOWN GUESTCC_CFA_KINDS

struct saved {
	uint8_t how;
	int64_t off;
};

struct state {
	uint8_t cfa; /* enum guestcc_cfa */
	uint64_t cfa_reg;
	int64_t cfa_off, cfa_add;
	struct saved saved[COLUMNS];
};

struct run {
	const struct cfi_entry *entry;
	const struct cfi_machine *machine;
	uint64_t registers[COLUMNS];
	struct state now, initial, remembered[REMEMBERED_MAX];
	unsigned int depth;
	uint64_t offset;
	cfi_row_fn *row; /* NULL in the common program */
	void *ctx;
};

static const struct guestcc_rule stop = { .kind = GUESTCC_RULE_STOP };

static void save(struct run *run, uint64_t reg, uint8_t how, int64_t off)
{
	if (how < GUESTCC_SAVED_LOST && off != (int32_t)off)
		how = GUESTCC_SAVED_LOST;
	for (int i = 0; i < COLUMNS; i++) {
		if (run->registers[i] == reg)
			run->now.saved[i] = (struct saved){ how, off };
	}
}

static void restore(struct run *run, uint64_t reg)
{
	for (int i = 0; i < COLUMNS; i++) {
		if (run->registers[i] == reg)
			run->now.saved[i] = run->initial.saved[i];
	}
}

static struct cursor take_expression(struct cursor *c)
{
	uint64_t len = cursor_uleb(c);
	const uint8_t *bytes = cursor_take(c, len);

	return (struct cursor){ bytes, bytes ? len : 0 };
}

static bool take_if(struct cursor *c, uint8_t op)
{
	return cursor_left(c) && c->data[c->off] == op && cursor_take(c, 1);
}

/* An expression that starts with DW_OP_bregN. Any other gives a number past GUESTCC_REGS. */
static uint64_t take_base(struct cursor *expression, int64_t *off)
{
	uint8_t reg = cursor_u8(expression) - DW_OP_breg0;

	*off = cursor_sleb(expression);
	return reg;
}

/* The linker's words for "one word more once a PLT entry has pushed its index". */
static bool take_plt_test(struct cursor *e, const struct run *run, int64_t *threshold)
{
	bool starts = take_if(e, DW_OP_breg0 + run->entry->return_column) && take_if(e, 0) &&
		      take_if(e, DW_OP_lit15) && take_if(e, DW_OP_and);

	*threshold = cursor_u8(e) - DW_OP_lit0;
	return starts && *threshold >= 0 && *threshold < 16 && take_if(e, DW_OP_ge) &&
	       take_if(e, run->machine->word == 8 ? DW_OP_lit3 : DW_OP_lit2) &&
	       take_if(e, DW_OP_shl) && take_if(e, DW_OP_plus);
}

static void define_cfa_by(struct run *run, struct cursor e)
{
	struct state *now = &run->now;

	now->cfa_reg = take_base(&e, &now->cfa_off);
	now->cfa_add = 0;
	now->cfa = GUESTCC_CFA_REG;
	if (take_if(&e, DW_OP_deref)) {
		now->cfa = GUESTCC_CFA_LOAD;
		if (take_if(&e, DW_OP_plus_uconst))
			now->cfa_add = cursor_uleb(&e);
	} else if (cursor_left(&e)) {
		now->cfa = take_plt_test(&e, run, &now->cfa_add) ? GUESTCC_CFA_PLT : CFA_UNKNOWN;
	}
	if (e.overrun || cursor_left(&e))
		now->cfa = CFA_UNKNOWN;
}

static void save_by(struct run *run, uint64_t reg, struct cursor e)
{
	int64_t off;
	uint64_t base = take_base(&e, &off);

	if (e.overrun || cursor_left(&e) || (base != run->machine->fp && base != run->machine->sp))
		save(run, reg, GUESTCC_SAVED_LOST, 0);
	else
		save(run, reg, base == run->machine->fp ? GUESTCC_SAVED_AT_FP : GUESTCC_SAVED_AT_SP,
		     off);
}

static void convert_saved(const struct saved *saved, uint8_t *how, int32_t *off)
{
	*how = MIN(saved->how, GUESTCC_SAVED_LOST);
	*off = *how == GUESTCC_SAVED_LOST ? 0 : saved->off;
}

/* The interrupted stack pointer is saved like any register, or is itself the CFA. */
static bool convert_signal(const struct state *state, struct guestcc_rule *rule)
{
	rule->kind = GUESTCC_RULE_SIGNAL;
	if (state->saved[COLUMN_SP].how == GUESTCC_SAVED_AT_CFA) {
		rule->sp_off = state->saved[COLUMN_SP].off;
		return true;
	}
	if (state->cfa != GUESTCC_CFA_LOAD || state->cfa_add || rule->pc == GUESTCC_SAVED_AT_CFA ||
	    rule->fp == GUESTCC_SAVED_AT_CFA || rule->aux == GUESTCC_SAVED_AT_CFA)
		return false;
	rule->cfa = GUESTCC_CFA_REG;
	return true;
}

/*
 * arm64's PLT pushes two words before it enters _dl_runtime_resolve, and glibc 2.36 leaves them out
 * of the CFA. No sound entry has its return address above the CFA.
 */
static void mend_resolver(struct guestcc_rule *rule)
{
	if (rule->pc != GUESTCC_SAVED_AT_CFA || rule->pc_off != 8 ||
	    rule->fp != GUESTCC_SAVED_SAME || rule->cfa_off > INT16_MAX)
		return;
	rule->cfa_off += 16;
	rule->pc_off = rule->aux_off = -8;
}

static bool convert(const struct run *run, struct guestcc_rule *rule)
{
	const struct state *now = &run->now;
	const struct saved *pc = &now->saved[COLUMN_PC];

	*rule = (struct guestcc_rule){ .kind = GUESTCC_RULE_ROOT };
	if (pc->how == SAVED_UNDEFINED)
		return true;
	*rule = (struct guestcc_rule){
		.kind = GUESTCC_RULE_CALL,
		.cfa = now->cfa,
		.cfa_reg = now->cfa_reg,
		.cfa_off = now->cfa_off,
		.cfa_add = now->cfa_add,
	};
	convert_saved(pc, &rule->pc, &rule->pc_off);
	convert_saved(&now->saved[COLUMN_FP], &rule->fp, &rule->fp_off);
	convert_saved(&now->saved[COLUMN_AUX], &rule->aux, &rule->aux_off);
	if (pc->how == SAVED_IN_REGISTER || pc->how == GUESTCC_SAVED_SAME) {
		uint64_t reg = pc->how == SAVED_IN_REGISTER ? pc->off : run->entry->return_column;

		if (reg >= GUESTCC_REGS || (!run->machine->link_register && !pc->how))
			return false;
		rule->pc = GUESTCC_SAVED_SAME;
		rule->pc_off = reg;
	}
	if (now->cfa == CFA_UNKNOWN || now->cfa_reg >= GUESTCC_REGS ||
	    rule->cfa_off != now->cfa_off || rule->cfa_add != now->cfa_add ||
	    rule->pc == GUESTCC_SAVED_LOST)
		return false;
	if (run->entry->is_signal)
		return convert_signal(now, rule);
	if (run->machine->link_register)
		mend_resolver(rule);
	/* Only longjmp and its kin give the caller another stack pointer than the CFA. */
	return now->saved[COLUMN_SP].how == GUESTCC_SAVED_SAME;
}

static void advance(struct run *run, uint64_t delta)
{
	struct guestcc_rule rule;

	if (!run->row || !delta || run->offset >= run->entry->size)
		return;
	run->row(run->ctx, run->offset, convert(run, &rule) ? &rule : &stop);
	run->offset += MIN(delta, run->entry->size);
}

static uint64_t factored(const struct run *run, uint64_t value)
{
	return value * run->entry->data_factor;
}

static bool step_on_register(struct run *run, uint8_t op, struct cursor *c)
{
	uint64_t reg = cursor_uleb(c);

	switch (op) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		save(run, reg, GUESTCC_SAVED_AT_CFA,
		     factored(run, cursor_leb128(c, op == DW_CFA_offset_extended_sf)));
		return true;
	case DW_CFA_restore_extended:
		restore(run, reg);
		return true;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		save(run, reg, op == DW_CFA_undefined ? SAVED_UNDEFINED : GUESTCC_SAVED_SAME, 0);
		return true;
	case DW_CFA_register:
		save(run, reg, SAVED_IN_REGISTER, cursor_uleb(c));
		return true;
	case DW_CFA_expression:
		save_by(run, reg, take_expression(c));
		return true;
	case DW_CFA_val_expression:
		take_expression(c);
		save(run, reg, GUESTCC_SAVED_LOST, 0);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		if (cursor_uleb(c) || reg != run->machine->sp)
			save(run, reg, GUESTCC_SAVED_LOST, 0);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		run->now.cfa_off =
			op == DW_CFA_def_cfa ? cursor_uleb(c) : factored(run, cursor_sleb(c));
		/* fall through */
	case DW_CFA_def_cfa_register:
		/* Naming a register alone makes no sense after an expression. */
		if (op != DW_CFA_def_cfa_register)
			run->now.cfa = GUESTCC_CFA_REG;
		else if (run->now.cfa != GUESTCC_CFA_REG)
			run->now.cfa = CFA_UNKNOWN;
		run->now.cfa_reg = reg;
		run->now.cfa_add = 0;
		return true;
	}
	return false;
}

static bool step_extended(struct run *run, uint8_t op, struct cursor *c)
{
	switch (op) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: /* the unwinder strips every return address */
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(c);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(run,
			cursor_uint(c, 1 << (op - DW_CFA_advance_loc1)) * run->entry->code_factor);
		return true;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		run->now.cfa_off = op == DW_CFA_def_cfa_offset ? cursor_uleb(c) :
								 factored(run, cursor_sleb(c));
		if (run->now.cfa != GUESTCC_CFA_REG)
			run->now.cfa = CFA_UNKNOWN;
		return true;
	case DW_CFA_def_cfa_expression:
		define_cfa_by(run, take_expression(c));
		return true;
	case DW_CFA_remember_state:
		if (run->depth == REMEMBERED_MAX)
			return false;
		run->remembered[run->depth++] = run->now;
		return true;
	case DW_CFA_restore_state:
		if (!run->depth)
			return false;
		run->now = run->remembered[--run->depth];
		return true;
	}
	return step_on_register(run, op, c);
}

static bool run_program(struct run *run, struct cursor c)
{
	while (cursor_left(&c) && !c.overrun) {
		uint8_t op = cursor_u8(&c), operand = op & 0x3f;

		if (op - operand == DW_CFA_advance_loc)
			advance(run, operand * run->entry->code_factor);
		else if (op - operand == DW_CFA_offset)
			save(run, operand, GUESTCC_SAVED_AT_CFA, factored(run, cursor_uleb(&c)));
		else if (op - operand == DW_CFA_restore)
			restore(run, operand);
		else if (!step_extended(run, op, &c))
			return false;
	}
	return !c.overrun;
}

void cfi_entry_rows(const struct cfi_entry *entry, const struct cfi_machine *machine,
		    cfi_row_fn *row, void *ctx)
{
	struct run run = {
		.entry = entry,
		.machine = machine,
		.registers = { entry->return_column, machine->fp, machine->aux, machine->sp },
		.now.cfa = CFA_UNKNOWN,
		.ctx = ctx,
	};
	bool sound = run_program(&run, entry->common);

	run.initial = run.now;
	run.row = row;
	if (sound && run_program(&run, entry->own))
		advance(&run, entry->size);
	else if (run.offset < entry->size)
		row(ctx, run.offset, &stop);
}
