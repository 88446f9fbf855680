/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only ways into guest memory. Both refuse whatever is not resident RAM, for a memslot can be
 * a passed-through device's registers, where even a read has effects.
 */
#ifndef GUESTCC_RAM_H
#define GUESTCC_RAM_H

#include <linux/kvm_host.h>
#include <uapi/guestcc.h>

#include "unwind/paging.h"

#define GUESTCC_RAM_VERDICTS 512

/* The host pages last found to be RAM, on one CPU. It holds while nothing is unmapped. */
struct guestcc_ram_cache {
	const void *kvm;
	u64 generation;
	unsigned long invalidations, expires;
	u64 epoch; /* retires all below; its low bits, never all 0, go in each verdict */
	u64 slot_gpa, slot_size, slot_hva; /* the memslot last used */
	unsigned long verdicts[GUESTCC_RAM_VERDICTS];
	struct shortcut shortcuts[SHORTCUTS]; /* they lead only to pages with a verdict */
};

/* A guest's physical memory for the length of one sample. */
struct guestcc_ram {
	struct unwind_memory memory;
	struct kvm *kvm;
	struct kvm_memslots *slots;
	struct guestcc_ram_cache *cache;
	int budget;
	int srcu;
};

/* Context: hard IRQ, in @kvm's address space, with @kvm certain to outlive the pair. */
void guestcc_ram_begin(struct guestcc_ram *ram, struct kvm *kvm, struct guestcc_ram_cache *cache);
/* Returns the work done, in look-ups of a page. */
u32 guestcc_ram_end(struct guestcc_ram *ram);

/* GUESTCC_READ. Context: process. */
long guestcc_ram_read(struct kvm *kvm, const struct guestcc_read *args);

#endif
