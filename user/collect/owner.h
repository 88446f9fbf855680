/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the guest's task and process that a sample belongs to. */
#ifndef COLLECT_OWNER_H
#define COLLECT_OWNER_H

#include "collect/guest_stack.h"

/* Sets the stack's task and process, and cuts off user frames that are not theirs. */
void owner_find(struct collected_vm *vm, const struct guestcc_sample *sample,
		struct guest_stack *stack);

/* Reads the sample's process at once if it is new, for it may not live long. */
void owner_look_ahead(struct collected_vm *vm, const struct guestcc_sample *sample);

#endif
