/* SPDX-License-Identifier: GPL-2.0 */
/* Turns chains of addresses into the profile's named stacks, and remembers what it has done. */
#ifndef COLLECT_FRAMES_H
#define COLLECT_FRAMES_H

#include "collect/guest_stack.h"

struct frame_caches {
	uint64_t keys[2]; /* of the hash, secret from the guest */
	struct cached_stack *stacks; /* by whole chain */
	struct cached_stack *callers; /* by all of a chain but its first address */
	struct cached_stack *edges; /* by callers and one more address */
	struct cached_frame *frames;
	GArray *inlined; /* the ids of cached frames that have several */
};

void frame_caches_init(struct frame_caches *caches);
/* For when the profile is emptied. */
void frame_caches_clear(struct frame_caches *caches);

/* The profile's stack for the guest's chain. Naming can show that it ends sooner, or otherwise. */
uint32_t frames_add_guest(struct collected_vm *vm, struct guest_stack *stack);

/* Continues @callers with the reason for the exit and the host's frames. */
uint32_t frames_add_host(struct collected_vm *vm, const struct guestcc_sample *sample,
			 uint32_t callers);

#endif
