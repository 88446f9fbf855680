// SPDX-License-Identifier: GPL-2.0
#include "unwind/edge_arm64.h"

#define STEPS 256 /* instructions looked at for one frame */
#define PATHS 8

enum effect {
	PLAIN,
	JUMP,
	BRANCH, /* conditional */
	DEAD_END,
	USES_LINK, /* returns by x30, or starts a frame record with it */
	LOSES_LINK, /* calls, or loads or writes x30: the return address is elsewhere */
};

static u64 displaced(u64 pc, u32 insn, unsigned int low, unsigned int bits)
{
	return pc + ((s64)((u64)(insn >> low) << (64 - bits)) >> (62 - bits));
}

static bool is_bl(u32 insn)
{
	return insn >> 26 == 0x25;
}

/* BLR, and its forms that check a signature. */
static bool is_blr(u32 insn)
{
	return (insn & 0xfeff0000) == 0xd63f0000;
}

static enum effect branch_effect(u32 insn, u64 pc, u64 *target)
{
	if (is_bl(insn) || is_blr(insn))
		return LOSES_LINK;
	if (insn >> 26 == 0x05) {
		*target = displaced(pc, insn, 0, 26);
		return JUMP;
	}
	if (insn >> 24 == 0x54 || (insn & 0x7c000000) == 0x34000000) { /* B.cond; CBZ, TBZ */
		*target = displaced(pc, insn, 5, insn >> 25 & 1 ? 14 : 19);
		return BRANCH;
	}
	/* RET, RETAA, RETAB, and a tail call, which by convention goes through x16 or x17. */
	if (insn == 0xd65f03c0 || (insn | 0x400) == 0xd65f0fff || (insn | 0x20) == 0xd61f0220)
		return USES_LINK;
	if (insn >> 25 == 0x6b || insn >> 21 == 0x6a1) /* BR, ERET; BRK */
		return DEAD_END;
	return (insn & 0xfff0001f) == 0xd530001e ? LOSES_LINK : PLAIN; /* MRS */
}

static __always_inline enum effect effect_of(u32 insn, u64 pc, u64 *target)
{
	bool is_memory = (insn & 0x0a000000) == 0x08000000,
	     is_pair = (insn & 0x3e000000) == 0x28000000;

	if ((insn & 0x1c000000) == 0x14000000)
		return branch_effect(insn, pc, target);
	/* STP x29, x30, [sp...] and ADD x29, sp, #n */
	if ((insn & 0xfe407fff) == 0xa8007bfd || (insn & 0xffc003ff) == 0x910003fd)
		return USES_LINK;
	if (is_memory && (insn >> 26 & 1 || !(insn & (is_pair ? 1 << 22 : 3 << 22))))
		return PLAIN; /* a store, or a vector register's load */
	if ((insn & 0x0e000000) == 0x0e000000)
		return PLAIN; /* vector arithmetic */
	if ((insn & 31) == 30 || (is_pair && (insn >> 10 & 31) == 30))
		return LOSES_LINK;
	return insn >> 16 ? PLAIN : DEAD_END;
}

static __always_inline enum effect effect_at(struct unwind_memory *memory, u64 pc, u64 *target)
{
	u64 insn;

	return guestcc_memory_read(memory, pc, 4, &insn) ? DEAD_END : effect_of(insn, pc, target);
}

static bool is_among(const u64 *places, unsigned int count, u64 place)
{
	while (count--) {
		if (places[count] == place)
			return true;
	}
	return false;
}

/*
 * What next happens to x30. Any path from @pc will do, whatever the flags are now, because code must
 * be right on all of them. DEAD_END if none tells.
 */
static enum effect look_ahead(struct unwind_memory *memory, u64 pc)
{
	u64 untried[PATHS] = {}, jumped[PATHS] = {}, target = 0;
	unsigned int untried_count = 0, jumps = 0;

	for (int steps = STEPS; steps; steps--) {
		enum effect effect = effect_at(memory, pc, &target);

		pc += 4;
		if (effect == BRANCH && untried_count < PATHS &&
		    !is_among(untried, untried_count, target))
			untried[untried_count++] = target;
		if (effect == PLAIN || effect == BRANCH)
			continue;
		if (effect >= USES_LINK)
			return effect;
		if (effect == JUMP && jumps < PATHS && !is_among(jumped, jumps, target))
			pc = jumped[jumps++] = target;
		else if (untried_count)
			pc = untried[--untried_count];
		else
			break;
	}
	return DEAD_END;
}

/* For a loop without a way out: whether the code from @start runs to @pc and leaves x30 alone. */
static bool runs_straight(struct unwind_memory *memory, u64 start, u64 pc)
{
	u64 target;

	if (pc - start > 4 * STEPS)
		return false;
	for (; start < pc; start += 4) {
		enum effect effect = effect_at(memory, start, &target);

		if (effect != PLAIN && effect != BRANCH)
			return false;
	}
	return true;
}

bool guestcc_arm64_returns_to_link(struct unwind_memory *memory, u64 pc, u64 link)
{
	enum effect effect;
	u64 call;

	/* Code that has just taken an exception still has the other side's x30. */
	if ((pc | link) % 4 || (pc ^ link) >> 55)
		return false;
	effect = look_ahead(memory, pc);
	if (effect == LOSES_LINK || guestcc_memory_read(memory, link - 4, 4, &call))
		return false;
	if (effect == USES_LINK)
		return is_bl(call) || is_blr(call);
	return is_bl(call) && runs_straight(memory, displaced(link - 4, call, 0, 26), pc);
}
