/* SPDX-License-Identifier: GPL-2.0 */
/* Names a guest's addresses, by the files that the user gave and then by what was learnt. */
#ifndef COLLECT_GUEST_FRAMES_H
#define COLLECT_GUEST_FRAMES_H

#include "collect/guest_stack.h"

/* Adds @frame, of which only the address, space and flags are set, as binary_frames() does. */
unsigned int guest_frame_name(struct collected_vm *vm, const struct guest_stack *stack,
			      uint32_t plan, struct frame *frame, uint32_t ids[BINARY_FRAMES_MAX]);

/* Cuts frames that cannot be real, and corrects the reason for the end by where it is. */
void guest_frames_settle_end(struct collected_vm *vm, struct guest_stack *stack);

#endif
