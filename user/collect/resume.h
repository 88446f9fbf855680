/* SPDX-License-Identifier: GPL-2.0 */
/* Takes a guest's stack from where the module left off to where it ends. */
#ifndef COLLECT_RESUME_H
#define COLLECT_RESUME_H

#include "collect/guest_stack.h"

/* @newest is the VM's latest state among the samples at hand, if @sample has no plan. */
void resume_sample(struct collected_vm *vm, const struct guestcc_sample *sample,
		   const struct guestcc_cpu *newest, struct guest_stack *stack);

/* Unwinds the kernel stack of a vCPU that sleeps, from the guest's memory. */
void resume_asleep(struct collected_vm *vm, const struct guestcc_vcpu *vcpu,
		   struct guest_stack *stack);

#endif
