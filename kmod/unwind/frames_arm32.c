// SPDX-License-Identifier: GPL-2.0
#include "unwind/frames_arm32.h"

#define SP 13
#define LR 14
#define LEAF_MAX 512 /* bytes from a function's start within which it can be proved a leaf */

static unsigned int fp_of(const struct guestcc_regs *regs)
{
	return regs->isa == GUESTCC_ISA_T32 ? 7 : 11;
}

/* Zero if it cannot be read, which is no instruction and no address that is looked for. */
static u32 word_at(struct unwind_memory *memory, u32 addr)
{
	u64 word;

	return guestcc_memory_read(memory, addr & ~3U, 4, &word) ? 0 : word;
}

static u32 half_at(struct unwind_memory *memory, u32 addr)
{
	return word_at(memory, addr) >> (addr & 2) * 8 & 0xffff;
}

static u32 sign_extend(u32 value, unsigned int bits)
{
	return (int)(value << (32 - bits)) >> (32 - bits);
}

static bool thumb_call_before(struct unwind_memory *memory, u32 pc, u32 *target)
{
	u32 first = half_at(memory, pc - 4), second = half_at(memory, pc - 2);
	u32 sign = first >> 10 & 1, offset;

	if (first >> 11 != 0x1e || second >> 14 != 3) /* BL, BLX */
		return (second & 0xff87) == 0x4780; /* BLX register */
	offset = sign << 24 | ((second >> 13 & 1) == sign) << 23 |
		 ((second >> 11 & 1) == sign) << 22 | (first & 0x3ff) << 12 | (second & 0x7ff) << 1;
	*target = (second >> 12 & 1 ? pc : pc & ~3U) + sign_extend(offset, 25);
	return true;
}

/* Whether @link, whose low bit says Thumb, follows a call. @target is 0 unless that is direct. */
static bool follows_call(struct unwind_memory *memory, u32 link, u32 *target)
{
	u32 insn;

	*target = 0;
	if (link & 1)
		return thumb_call_before(memory, link - 1, target);
	insn = link % 4 || !link ? 0 : word_at(memory, link - 4);
	if (insn >> 25 == 0x7d) /* BLX */
		*target = link + 4 + sign_extend(insn << 2 | (insn >> 23 & 2), 26);
	else if ((insn >> 24 & 15) == 0xb) /* BL */
		*target = link + 4 + sign_extend(insn << 2, 26);
	return *target || (insn & 0x0ffffff0) == 0x012fff30; /* BLX register */
}

static bool is_return_address(struct unwind_memory *memory, u32 link)
{
	u32 target;

	return follows_call(memory, link, &target);
}

/* Whether it may set the frame pointer, call, or leave the function. */
static bool arm_ends_prologue(u32 insn)
{
	if (insn >> 28 < 14 && (insn & 0x0fffffff) == 0x012fff1e) /* a conditional BX lr */
		return false;
	if ((insn & 0x0e000000) == 0x0a000000) /* B, BL: only a conditional B stays */
		return insn >> 24 & 1 || insn >> 28 >= 14;
	if ((insn & 0x0e000000) == 0x08000000) /* LDM, STM */
		return insn >> 20 & 1 && insn & 0xc800;
	if ((insn & 0x0c100000) == 0x04000000) /* STR */
		return false;
	return !insn || (insn >> 12 & 15) == 11 || (insn >> 12 & 15) >= LR;
}

static bool thumb_ends_prologue(u32 first, u32 second)
{
	if (first >= 0xe800) /* 32 bits: a branch, POP, or anything that names r7 as its result */
		return (first >> 11 == 0x1e && second >> 15) || first == 0xe8bd ||
		       (first != 0xe92d && (second >> 8 & 15) == 7);
	return !first || first >> 8 == 0xaf || first == 0x466f || /* ADD r7, sp; MOV r7, sp */
	       first >> 8 == 0x47 || first >> 9 == 0x5e || first >> 11 == 0x1c; /* BX; POP; B */
}

/* Whether the function that lr's call entered has come to @regs->pc without linking a frame. */
static bool is_unframed(struct unwind_memory *memory, const struct guestcc_regs *regs)
{
	bool thumb = regs->isa == GUESTCC_ISA_T32;
	u32 at;

	/* BX lr */
	if (thumb ? half_at(memory, regs->pc) == 0x4770 : word_at(memory, regs->pc) == 0xe12fff1e)
		return is_return_address(memory, regs->r[LR]);
	if (!follows_call(memory, regs->r[LR], &at) || !at || regs->pc - at > LEAF_MAX)
		return false;
	while (at < regs->pc) {
		u32 insn = thumb ? half_at(memory, at) : word_at(memory, at);

		if (thumb ? thumb_ends_prologue(insn, half_at(memory, at + 2)) :
			    arm_ends_prologue(insn))
			return false;
		/* IT, and the BX lr that it makes conditional */
		if (thumb && (insn & 0xff0f) == 0xbf08 && half_at(memory, at + 2) == 0x4770)
			at += 2;
		at += thumb && insn < 0xe800 ? 2 : 4;
	}
	return at == regs->pc;
}

/* A callee saves only its own state's frame pointer, so a change of state loses the chain. */
static int enter_caller(struct guestcc_regs *regs, u32 link, u32 sp, u32 fp, u32 known)
{
	regs->r[fp_of(regs)] = fp;
	regs->r[SP] = sp;
	regs->known = known | 1 << fp_of(regs) | 1 << SP;
	regs->isa = link & 1 ? GUESTCC_ISA_T32 : GUESTCC_ISA_A32;
	regs->pc = link & ~1U;
	regs->flags |= GUESTCC_REGS_RETURN;
	return 0;
}

static bool may_follow(u32 fp, u32 next)
{
	return !next || (next > fp && next % 4 == 0);
}

static int follow_record(struct unwind_memory *memory, struct guestcc_regs *regs, u32 fp, u32 here)
{
	bool arm = regs->isa == GUESTCC_ISA_A32;
	u32 above = word_at(memory, fp + 4), below = arm ? word_at(memory, fp - 4) : 0;

	/* APCS also stores the caller's stack pointer, which is above any spilled arguments. */
	if (arm && word_at(memory, fp - 8) - (fp + 4) <= 16 && is_return_address(memory, below))
		return enter_caller(regs, below, fp + 4, word_at(memory, fp - 12), 0);
	if (arm && may_follow(fp, below) && is_return_address(memory, here))
		return enter_caller(regs, here, fp + 4, below, 0);
	/* GCC's leaves store the frame pointer alone: it leads straight to a return address. */
	if (arm && regs->known >> LR & 1 && here > fp &&
	    is_return_address(memory, word_at(memory, here)))
		return is_return_address(memory, regs->r[LR]) ?
			       enter_caller(regs, regs->r[LR], fp + 4, here, 0) :
			       GUESTCC_END_BAD_FRAME;
	if (is_return_address(memory, above))
		return enter_caller(regs, above, fp + 8, here, 0);
	return here || above ? GUESTCC_END_BAD_FRAME : GUESTCC_END_NULL;
}

int guestcc_arm32_step(struct unwind_memory *memory, struct guestcc_regs *regs)
{
	u32 fp = regs->r[fp_of(regs)];
	u64 here;
	int end;

	if (!(regs->known >> fp_of(regs) & 1))
		return GUESTCC_END_NO_RULE;
	if (regs->known >> LR & 1 && is_unframed(memory, regs))
		return enter_caller(regs, regs->r[LR], regs->r[SP], fp, regs->known & 1 << 11);
	if (!fp || fp % 4)
		return fp ? GUESTCC_END_BAD_FRAME : GUESTCC_END_NULL;
	if (fp < regs->r[SP])
		return GUESTCC_END_NOT_RISING;
	end = guestcc_memory_read(memory, fp, 4, &here);
	return end ?: follow_record(memory, regs, fp, here);
}
