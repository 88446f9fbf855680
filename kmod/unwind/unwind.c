// SPDX-License-Identifier: GPL-2.0
#include "unwind/unwind.h"

#include "unwind/edge_arm64.h"
#include "unwind/edge_x86.h"
#include "unwind/frames_arm32.h"

/* A frame record is the caller's frame pointer and then the return address. */
struct isa {
	u8 word, sp, fp, aux;
};

static const struct isa isas[GUESTCC_ISA_COUNT] = {
	[GUESTCC_ISA_X86_64] = { .word = 8, .sp = 7, .fp = 6, .aux = 3 },
	[GUESTCC_ISA_I386] = { .word = 4, .sp = 4, .fp = 5, .aux = 3 },
	[GUESTCC_ISA_A64] = { .word = 8, .sp = 31, .fp = 29, .aux = 30 },
	[GUESTCC_ISA_A32] = { .word = 4, .sp = 13, .fp = 11, .aux = 14 },
	[GUESTCC_ISA_T32] = { .word = 4, .sp = 13, .fp = 7, .aux = 14 },
};

/* The three registers that a step recovers, and the address that goes with them. */
struct caller {
	u64 pc, sp, fp, aux;
	bool has_fp, has_aux;
};

/* Linux's selector for 32-bit user code under a 64-bit kernel. */
#define X86_USER32_CS 0x23

/* A frame pointer that falls by less than this has not left its stack. */
#define MIN_STACK_DISTANCE 1024

static bool is_known(const struct guestcc_regs *regs, unsigned int reg)
{
	return reg < GUESTCC_REGS && regs->known >> reg & 1;
}

static __always_inline int read_stack(struct unwind *unwind, unsigned int word, u64 addr,
				      u64 *value)
{
	if (word == 4)
		addr = (u32)(addr + unwind->regs.stack_base);
	return guestcc_memory_read(unwind->memory, addr, word, value);
}

static void add_frame(struct unwind *unwind, u64 pc)
{
	unwind->chain[unwind->len++] = pc;
	unwind->frames++;
}

void guestcc_unwind_start(struct unwind *unwind)
{
	bool user = unwind->regs.flags & GUESTCC_REGS_USER;
	u64 pc = unwind->regs.pc;

	unwind->chain[unwind->len++] = user ? GUESTCC_MARK_GUEST_USER : GUESTCC_MARK_GUEST_KERNEL;
	add_frame(unwind, pc < GUESTCC_MARK_MIN ? pc : GUESTCC_MARK_MIN - 1);
}

/* No machine has addresses wider than 57 bits, and marks must stay unambiguous. */
static __always_inline bool is_address(u64 pc)
{
	return pc - 1 < GUESTCC_MARK_MIN - 1 && !((pc + (1ULL << 56)) >> 57);
}

/* Bit 55 tells which half of arm64's address space a signed pointer belongs to. */
static __always_inline u64 strip_signature(const __u64 masks[2], u64 pc)
{
	return pc >> 55 & 1 ? pc | masks[1] : pc & ~masks[0];
}

/* Turns a stored code address into a linear one. Returns 0, or why it ends the stack. */
static __always_inline int make_linear(const struct guestcc_regs *regs, unsigned int word, u64 *pc)
{
	if (!*pc)
		return GUESTCC_END_NULL;
	if (word == 4) {
		*pc = (u32)(*pc + regs->code_base);
		return 0;
	}
	if (regs->isa == GUESTCC_ISA_A64)
		*pc = strip_signature(regs->pc_masks, *pc);
	return is_address(*pc) ? 0 : GUESTCC_END_BAD_FRAME;
}

static __always_inline void enter_caller(struct guestcc_regs *regs, const struct isa *isa,
					 const struct caller *c)
{
	regs->pc = c->pc;
	regs->r[isa->sp] = c->sp;
	regs->r[isa->fp] = c->fp;
	regs->r[isa->aux] = c->aux;
	regs->known = 1U << isa->sp | (u32)c->has_fp << isa->fp | (u32)c->has_aux << isa->aux;
}

/*
 * Follows 64-bit records for as long as they rise within the window and all is in order, with
 * everything in registers. The record that it stops at is for follow_records() to judge.
 */
static __always_inline u64 *follow_in_window(const struct unwind *unwind, u64 *out, u64 *limit,
					     u64 *sp, u64 *fp, const bool signed_pcs)
{
	const struct unwind_memory window = *unwind->memory;
	const __u64 masks[2] = { unwind->regs.pc_masks[0], unwind->regs.pc_masks[1] };
	u64 lowest = *sp - window.start, at = *fp - window.start;

	if (window.len < 16 || lowest > window.len || !*sp || window.start % 8 ||
	    !unwind_run_begin(window.bytes, window.len))
		return out;
	while (out < limit && at >= lowest && at <= window.len - 16 && at % 8 == 0) {
		u64 next, pc;

		unwind_run_load64(window.bytes + at, next, stop);
		unwind_run_load64(window.bytes + at + 8, pc, stop);
		if (signed_pcs)
			pc = strip_signature(masks, pc);
		if (!is_address(pc))
			break;
		*out++ = pc;
		lowest = at + 16;
		at = next - window.start;
	}
stop:
	unwind_run_end();
	*sp = window.start + lowest;
	*fp = window.start + at;
	return out;
}

static __attribute__((__noinline__)) u64 *follow_window(const struct unwind *unwind, u64 *out,
							u64 *limit, u64 *sp, u64 *fp)
{
	if (unwind->regs.isa == GUESTCC_ISA_A64)
		return follow_in_window(unwind, out, limit, sp, fp, true);
	return follow_in_window(unwind, out, limit, sp, fp, false);
}

/* Follows up to @steps frame records. Inlined for each word size: most samples spend time here. */
static __always_inline int follow_records(struct unwind *unwind, const struct isa *isa,
					  const unsigned int word, u32 steps)
{
	struct guestcc_regs *regs = &unwind->regs;
	u64 sp = regs->r[isa->sp], fp = regs->r[isa->fp];
	u64 *const first = unwind->chain + unwind->len, *out = first;
	int end = 0;

	while (out < first + steps) {
		u64 next, pc;

		if (!fp || fp < sp || fp % 4) {
			end = !fp    ? GUESTCC_END_NULL :
			      fp % 4 ? GUESTCC_END_BAD_FRAME :
				       GUESTCC_END_NOT_RISING;
			break;
		}
		end = read_stack(unwind, word, fp, &next);
		end = end ?: read_stack(unwind, word, fp + word, &pc);
		end = end ?: make_linear(regs, word, &pc);
		if (!end && unwind->is_code && !unwind->is_code(unwind, pc))
			end = GUESTCC_END_BAD_FRAME;
		if (end)
			break;
		*out++ = pc;
		sp = fp + 2ULL * word;
		fp = next;
		if (word == 8 && !unwind->is_code && out < first + steps)
			out = follow_window(unwind, out, first + steps, &sp, &fp);
	}
	if (out != first) {
		unwind->len += out - first;
		unwind->frames += out - first;
		enter_caller(regs, isa, &(struct caller){ out[-1], sp, fp, .has_fp = true });
		/* arm64's record may lie anywhere in its frame, and so does not say where that ends. */
		if (regs->isa == GUESTCC_ISA_A64)
			regs->known &= ~(1U << isa->sp);
		regs->flags |= GUESTCC_REGS_RETURN;
	}
	return end;
}

/* After a step by frame pointer, that register points at the record which the rule describes. */
static int find_cfa_by_record(const struct guestcc_regs *regs, const struct isa *isa,
			      const struct guestcc_rule *rule, u64 *cfa)
{
	if (rule->kind != GUESTCC_RULE_CALL || rule->cfa_reg != isa->sp ||
	    !is_known(regs, isa->fp) || rule->fp != GUESTCC_SAVED_AT_CFA ||
	    rule->pc != GUESTCC_SAVED_AT_CFA || rule->pc_off != (s64)rule->fp_off + isa->word)
		return GUESTCC_END_NO_RULE;
	*cfa = regs->r[isa->fp] - rule->fp_off;
	return 0;
}

static __always_inline int find_cfa(struct unwind *unwind, const struct isa *isa,
				    const struct guestcc_rule *rule, u64 *cfa)
{
	int end = 0;

	if (!is_known(&unwind->regs, rule->cfa_reg))
		return find_cfa_by_record(&unwind->regs, isa, rule, cfa);
	*cfa = unwind->regs.r[rule->cfa_reg] + rule->cfa_off;
	if (rule->cfa == GUESTCC_CFA_LOAD) {
		end = read_stack(unwind, isa->word, *cfa, cfa);
		*cfa += rule->cfa_add;
	} else if (rule->cfa == GUESTCC_CFA_PLT && (int)(unwind->regs.pc & 15) >= rule->cfa_add) {
		*cfa += isa->word;
	}
	return end;
}

/* The caller's value of @reg. Returns 0, or the end that needing it would bring. */
static __always_inline int recover(struct unwind *unwind, const struct isa *isa, u64 cfa,
				   unsigned int reg, u8 how, int off, u64 *value)
{
	const struct guestcc_regs *regs = &unwind->regs;

	if (how == GUESTCC_SAVED_AT_CFA)
		return read_stack(unwind, isa->word, cfa + off, value);
	if (how == GUESTCC_SAVED_SAME && is_known(regs, reg)) {
		*value = regs->r[reg];
		return 0;
	}
	if (how == GUESTCC_SAVED_AT_FP && is_known(regs, isa->fp))
		return read_stack(unwind, isa->word, regs->r[isa->fp] + off, value);
	if (how == GUESTCC_SAVED_AT_SP && is_known(regs, isa->sp))
		return read_stack(unwind, isa->word, regs->r[isa->sp] + off, value);
	return GUESTCC_END_NO_RULE;
}

/* Switches to the interrupted mode. @state is x86's CS or arm64's PSTATE. */
static void enter_mode(struct guestcc_regs *regs, u64 state)
{
	bool arm = regs->isa == GUESTCC_ISA_A64;

	if (arm ? state & 0xf : (state & 3) != 3)
		return;
	regs->flags |= GUESTCC_REGS_USER;
	if (arm && state & 0x10)
		regs->isa = state & 0x20 ? GUESTCC_ISA_T32 : GUESTCC_ISA_A32;
	else if (!arm && (u16)state == X86_USER32_CS)
		regs->isa = GUESTCC_ISA_I386;
}

/* AArch32's registers are the first of AArch64's: in order below x29, if that has been saved. */
static void recover_aarch32(struct unwind *unwind, const struct isa *isa,
			    const struct guestcc_rule *rule, u64 cfa, struct caller *c)
{
	const struct isa *wide = &isas[GUESTCC_ISA_A64];
	u64 first = cfa + rule->fp_off - wide->fp * 8ULL;

	c->has_fp = c->has_aux =
		!recover(unwind, wide, first, isa->sp, rule->fp, isa->sp * 8, &c->sp) &&
		!recover(unwind, wide, first, isa->fp, rule->fp, isa->fp * 8, &c->fp) &&
		!recover(unwind, wide, first, isa->aux, rule->fp, isa->aux * 8, &c->aux);
}

static int leave_interruption(struct unwind *unwind, const struct isa *isa,
			      const struct guestcc_rule *rule, u64 cfa, struct caller *caller)
{
	struct guestcc_regs *regs = &unwind->regs;
	bool was_user = regs->flags & GUESTCC_REGS_USER;
	bool trap = rule->kind == GUESTCC_RULE_TRAP;
	u8 how = trap && rule->pc == GUESTCC_SAVED_SAME ? GUESTCC_SAVED_SAME : GUESTCC_SAVED_AT_CFA;
	int end = recover(unwind, isa, cfa, rule->sp_off, how, rule->sp_off, &caller->sp);
	u64 state = 0;

	if (!end && trap)
		end = recover(unwind, isa, cfa, rule->pc_off + 1U, how,
			      rule->pc_off + (u32)isa->word, &state);
	if (end)
		return end;
	if (++unwind->switches > GUESTCC_MAX_SWITCHES)
		return GUESTCC_END_NOT_RISING;
	if (trap)
		enter_mode(regs, state);
	regs->flags &= ~GUESTCC_REGS_RETURN;
	if (isas[regs->isa].word)
		isa = &isas[regs->isa];
	if (regs->isa >= GUESTCC_ISA_A32)
		recover_aarch32(unwind, isa, rule, cfa, caller);
	if (isa->word == 4) {
		caller->sp = (u32)caller->sp;
		caller->fp = (u32)caller->fp;
	}
	enter_caller(regs, isa, caller);
	guestcc_unwind_start(unwind);
	return !was_user && regs->flags & GUESTCC_REGS_USER ? GUESTCC_END_USER_BOUNDARY : 0;
}

static __attribute__((__noinline__)) int step_by_rule(struct unwind *unwind, const struct isa *isa,
						      const struct guestcc_rule *rule)
{
	struct guestcc_regs *regs = &unwind->regs;
	struct caller c = {};
	u64 cfa = 0;
	int end = find_cfa(unwind, isa, rule, &cfa);

	end = end ?: recover(unwind, isa, cfa, rule->pc_off, rule->pc, rule->pc_off, &c.pc);
	end = end ?: make_linear(regs, isa->word, &c.pc);
	if (end)
		return end;
	c.has_fp = !recover(unwind, isa, cfa, isa->fp, rule->fp, rule->fp_off, &c.fp);
	c.has_aux = !recover(unwind, isa, cfa, isa->aux, rule->aux, rule->aux_off, &c.aux);
	/* In an epilogue the rule may name a slot that was popped: the register has it again. */
	if (!c.has_fp && rule->fp == GUESTCC_SAVED_AT_CFA && cfa + rule->fp_off < regs->r[isa->sp])
		c.has_fp = !recover(unwind, isa, cfa, isa->fp, GUESTCC_SAVED_SAME, 0, &c.fp);
	if (rule->kind != GUESTCC_RULE_CALL)
		return leave_interruption(unwind, isa, rule, cfa, &c);

	/* Only a frame that has not yet saved its return address may have no size. */
	if (rule->pc == GUESTCC_SAVED_SAME && regs->flags & GUESTCC_REGS_RETURN)
		return GUESTCC_END_NO_RULE;
	if (cfa < regs->r[isa->sp] + (rule->pc != GUESTCC_SAVED_SAME)) {
		bool may_switch = rule->cfa == GUESTCC_CFA_LOAD || rule->cfa_reg != isa->sp;

		if (!may_switch || ++unwind->switches > GUESTCC_MAX_SWITCHES)
			return GUESTCC_END_NOT_RISING;
	}
	c.sp = cfa;
	enter_caller(regs, isa, &c);
	regs->flags |= GUESTCC_REGS_RETURN;
	add_frame(unwind, c.pc);
	return 0;
}

/* Brings back @reg, or forgets it. Returns false for any other way of saving it. */
static __always_inline bool restore(struct unwind_memory *memory, u8 how, u64 at, u64 *value,
				    u32 *known, unsigned int reg)
{
	if (how == GUESTCC_SAVED_SAME)
		return true;
	*known &= ~(1U << reg);
	if (how != GUESTCC_SAVED_AT_CFA)
		return how == GUESTCC_SAVED_LOST;
	*known |= 1U << reg;
	return !guestcc_memory_read(memory, at, 8, value);
}

/*
 * Nearly every x86-64 rule is that of a plain call. Steps by such rules for as long as all is in
 * order, and returns the one that step() is to judge.
 */
static __attribute__((__noinline__)) const struct guestcc_rule *
follow_calls(struct unwind *unwind, const struct guestcc_rule *rule)
{
	const struct isa *isa = &isas[GUESTCC_ISA_X86_64];
	const u32 kept = 1U << isa->sp | 1U << isa->fp | 1U << isa->aux;
	struct unwind_memory *memory = unwind->memory;
	struct guestcc_regs *regs = &unwind->regs;

	while (rule && rule->kind == GUESTCC_RULE_CALL && rule->cfa == GUESTCC_CFA_REG &&
	       is_known(regs, rule->cfa_reg) && rule->pc == GUESTCC_SAVED_AT_CFA &&
	       unwind->frames < unwind->max_frames) {
		u64 cfa = regs->r[rule->cfa_reg] + rule->cfa_off, pc;
		u64 fp = regs->r[isa->fp], aux = regs->r[isa->aux];
		u32 known = regs->known & kept;

		if (cfa <= regs->r[isa->sp] ||
		    guestcc_memory_read(memory, cfa + rule->pc_off, 8, &pc) || !is_address(pc) ||
		    !restore(memory, rule->fp, cfa + rule->fp_off, &fp, &known, isa->fp) ||
		    !restore(memory, rule->aux, cfa + rule->aux_off, &aux, &known, isa->aux))
			break;
		regs->pc = pc;
		regs->r[isa->sp] = cfa;
		regs->r[isa->fp] = fp;
		regs->r[isa->aux] = aux;
		regs->known = known;
		regs->flags |= GUESTCC_REGS_RETURN;
		add_frame(unwind, pc);
		rule = unwind->find_rule(unwind, pc - 1);
	}
	return rule;
}

/* Takes the caller from x30 if that is certain. The frame pointer is then the caller's. */
static bool step_by_link_register(struct unwind *unwind, const struct isa *isa)
{
	struct guestcc_regs *regs = &unwind->regs;
	u64 link = regs->r[isa->aux];

	if (!is_known(regs, isa->aux) || make_linear(regs, isa->word, &link) ||
	    !guestcc_arm64_returns_to_link(unwind->memory, regs->pc, link))
		return false;
	regs->pc = link;
	regs->known = 1U << isa->fp;
	regs->flags |= GUESTCC_REGS_RETURN;
	add_frame(unwind, link);
	return true;
}

static int step_aarch32(struct unwind *unwind)
{
	int end = guestcc_arm32_step(unwind->memory, &unwind->regs);

	if (!end)
		add_frame(unwind, unwind->regs.pc);
	return end;
}

/* A kernel that we have rules for has stacks of its own for interrupts, which may lie higher. */
static void note_stack_switch(struct unwind *unwind, const struct isa *isa)
{
	struct guestcc_regs *regs = &unwind->regs;
	u64 sp = regs->r[isa->sp], fp = regs->r[isa->fp];

	if (unwind->find_rule && regs->flags == GUESTCC_REGS_RETURN && fp < sp &&
	    sp - fp > MIN_STACK_DISTANCE && unwind->switches < GUESTCC_MAX_SWITCHES) {
		unwind->switches++;
		regs->r[isa->sp] = fp;
	}
}

static int step_by_frame_pointer(struct unwind *unwind, const struct isa *isa)
{
	const struct guestcc_regs *regs = &unwind->regs;
	bool trusted = regs->flags & GUESTCC_REGS_USER ? unwind->user_fp : unwind->kernel_fp;
	u32 steps = unwind->find_rule ? 1 : unwind->max_frames - unwind->frames;

	if (!trusted || !is_known(regs, isa->fp))
		return GUESTCC_END_NO_RULE;
	if (!(regs->flags & GUESTCC_REGS_RETURN) && regs->isa <= GUESTCC_ISA_I386) {
		const struct guestcc_rule *edge = guestcc_x86_edge_rule(unwind->memory, regs);

		if (edge)
			return step_by_rule(unwind, isa, edge);
	}
	if (regs->isa >= GUESTCC_ISA_A32)
		return step_aarch32(unwind);
	if (!(regs->flags & GUESTCC_REGS_RETURN) && regs->isa == GUESTCC_ISA_A64 &&
	    step_by_link_register(unwind, isa))
		return 0;
	note_stack_switch(unwind, isa);
	if (isa->word == 8)
		return follow_records(unwind, isa, 8, steps);
	return follow_records(unwind, isa, 4, steps);
}

static int step(struct unwind *unwind)
{
	const struct guestcc_regs *regs = &unwind->regs;
	const struct isa *isa = &isas[regs->isa];
	const struct guestcc_rule *rule = NULL;

	if (!isa->word)
		return GUESTCC_END_NO_RULE;
	/* A call may be a function's last instruction, so a return address may lie past its end. */
	if (unwind->find_rule)
		rule = unwind->find_rule(unwind, regs->pc - !!(regs->flags & GUESTCC_REGS_RETURN));
	if (rule && regs->isa == GUESTCC_ISA_X86_64 && is_known(regs, isa->sp))
		rule = follow_calls(unwind, rule);
	if (rule && rule->kind == GUESTCC_RULE_ROOT)
		return GUESTCC_END_ROOT;
	if (unwind->frames >= unwind->max_frames)
		return GUESTCC_END_MAX_STACK;
	if (!rule || rule->kind == GUESTCC_RULE_NONE)
		return step_by_frame_pointer(unwind, isa);
	if (rule->kind == GUESTCC_RULE_STOP || rule->kind >= GUESTCC_RULE_KINDS)
		return GUESTCC_END_NO_RULE;
	return step_by_rule(unwind, isa, rule);
}

enum guestcc_end guestcc_unwind(struct unwind *unwind)
{
	int end;

	if (unwind->regs.isa >= GUESTCC_ISA_COUNT)
		return GUESTCC_END_NO_STATE;
	do
		end = step(unwind);
	while (!end);
	return end;
}

u64 guestcc_stack_bottom(const struct guestcc_regs *regs)
{
	const struct isa *isa = &isas[regs->isa < GUESTCC_ISA_COUNT ? regs->isa : 0];
	u64 sp = regs->r[isa->sp];

	return (isa->word == 4 ? (u32)(sp + regs->stack_base) : sp) & ~7ULL;
}
