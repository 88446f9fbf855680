/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwinder, freestanding: the module runs it on a live guest and the collector on stack
 * copies. It steps by a rule where one covers the address, and by frame pointer elsewhere.
 * Memory and rules may both lie; every step adds a frame, so the chain's size bounds the work.
 */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include <uapi/guestcc_chain.h>

#include "unwind/memory.h"

struct unwind {
	struct guestcc_regs regs; /* of the frame that the walk has reached */
	struct unwind_memory *memory;
	/* The rule for the code at @pc, or NULL. The callback itself may be NULL. */
	const struct guestcc_rule *(*find_rule)(struct unwind *unwind, u64 pc);
	/* Optional: whether @pc can be a return address. Asked only after frame-pointer steps. */
	bool (*is_code)(struct unwind *unwind, u64 pc);
	bool kernel_fp, user_fp; /* whether code without a rule keeps frame pointers */

	u64 *chain; /* innermost first, with marks; GUESTCC_CHAIN_WORDS(max_frames) long */
	u32 len, frames, max_frames;
	u32 switches; /* changes of stack so far */
};

/* Adds the frame in @unwind->regs to the chain, after the mark for its mode. */
void guestcc_unwind_start(struct unwind *unwind);

/*
 * Adds the callers of the frame in @unwind->regs, and returns why there are no more. After
 * GUESTCC_END_NO_RULE and GUESTCC_END_USER_BOUNDARY, the registers are those of the last frame
 * added, and another call goes on from there.
 */
enum guestcc_end guestcc_unwind(struct unwind *unwind);

/* The lowest stack address, a multiple of 8, that unwinding from @regs can need. */
u64 guestcc_stack_bottom(const struct guestcc_regs *regs);

/* The last of @count sorted rows that starts at or before @offset, or NULL. */
static inline const struct guestcc_row *guestcc_rows_find(const struct guestcc_row *rows, u32 count,
							  u32 offset)
{
	if (!count || rows->start > offset)
		return NULL;
	while (count > 1) {
		u32 half = count / 2;

		if (rows[half].start <= offset)
			rows += half;
		count -= half;
	}
	return rows;
}

#endif
