/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a plan still describes a guest, and by its recipe who runs there. Context: hard IRQ. */
#ifndef GUESTCC_IDENTITY_H
#define GUESTCC_IDENTITY_H

#include "arch/arch.h"
#include "plan.h"

/*
 * What one CPU found last, and each word of guest memory that it went by. The next sample is mostly
 * of the same task, and then only compares those words in place.
 */
struct guestcc_identity {
	bool plan_holds, has_task;
	struct guestcc_task task;

	u64 plan; /* its serial; 0 unless all that follows is complete */
	u64 epoch, tables; /* as in struct virtual_memory */
	u64 anchor; /* as in struct guestcc_cpu */
	bool task_was_in_regs;
	u32 witness_count;
	struct guestcc_witness {
		const u8 __user *at;
		u64 value;
	} witnesses[GUESTCC_CANARIES + 1 + GUESTCC_TASK_WORDS];
};

/* Sets the first three fields. @virt uses shortcuts. */
void guestcc_identify(struct guestcc_identity *identity, const struct guestcc_live_plan *plan,
		      const struct guestcc_cpu *cpu, const struct guestcc_regs *regs,
		      struct virtual_memory *virt);

/* @identity, which may be NULL, keeps them as witnesses. */
bool guestcc_canaries_hold(const struct guestcc_canary *canaries, struct unwind_memory *memory,
			   struct guestcc_identity *identity);

#endif
