/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a guest's stack from where the module left off to where it ends. */
#ifndef COLLECT_RESUME_H
#define COLLECT_RESUME_H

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

/* @newest is the VM's latest state among the samples at hand, if @sample has no plan. */
void resume_sample(struct collected_vm *vm, const struct guestcc_sample *sample,
		   const struct guestcc_cpu *newest, struct guest_stack *stack);

/* Reads the sample's process at once if it is new, for it may not live long. */
void resume_look_ahead(struct collected_vm *vm, const struct guestcc_sample *sample);

/* Unwinds the kernel stack of a vCPU that sleeps, from the guest's memory. */
void resume_asleep(struct collected_vm *vm, const struct guestcc_vcpu *vcpu,
		   struct guest_stack *stack);

#endif
