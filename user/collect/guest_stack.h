/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COLLECT_GUEST_STACK_H
#define COLLECT_GUEST_STACK_H

#include "collect/vm.h"

/* A guest's chain, and what its addresses are to be named by. */
struct guest_stack {
	const __u64 *chain;
	uint32_t len;
	enum guestcc_end end;
	uint64_t time;
	bool in_kernel; /* the VM's kernel is the one that ran */
	uint32_t plan; /* whose regions hold for the addresses before @resumed_at */
	uint32_t resumed_at, resumed_plan;
	const struct guest_task *task; /* NULL if unknown */
	uint64_t task_key; /* 0 unless the module read the task */
	struct process *process; /* NULL if unknown */
	bool walked_blind; /* the user's frames are from frame pointers that nothing has checked */

	struct guest_task found_task;
	__u64 room[GUESTCC_CHAIN_WORDS(GUESTCC_MAX_FRAMES + 1)];
};

/* Whether its one address is of code that is not the guest's own. */
static inline bool is_opaque(const struct guest_stack *stack)
{
	return stack->end == GUESTCC_END_NESTED || stack->end == GUESTCC_END_SMM;
}

/* Whether the code that the module saw is there still, so that it is of the region there now. */
static inline bool code_is_current(struct guest_space *space, const struct guestcc_copy *copy)
{
	return copy->code && guest_uint(space, copy->regs.pc, 8) == copy->code;
}

#endif
