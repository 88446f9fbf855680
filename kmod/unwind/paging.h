/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest's virtual memory, over its physical memory. The walks only read: they set no Accessed
 * bit. Like the unwinder, they are built into both the module and the tool.
 */
#ifndef UNWIND_PAGING_H
#define UNWIND_PAGING_H

#include <uapi/guestcc_paging.h>

#include "unwind/memory.h"

/* The aligned block of @size bytes around an address: a page, or a hole in the page tables. */
struct mapping {
	u64 gva, gpa, size;
	bool user;
};

struct virtual_memory {
	struct unwind_memory memory; /* its window is one page */
	struct unwind_memory *physical;
	struct guestcc_paging paging;
	struct mapping last;
	bool hide_user; /* pages that user code may reach count as unmapped */
};

void guestcc_virtual_init(struct virtual_memory *virt, struct unwind_memory *physical,
			  const struct guestcc_paging *paging);

/* Each returns 0 or an enum guestcc_end. After a failure, @virt->last.size spans the hole. */
int guestcc_translate(struct virtual_memory *virt, u64 gva, u64 *gpa);
int guestcc_walk_x86(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		     struct mapping *found);
int guestcc_walk_arm64(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		       struct mapping *found);
int guestcc_walk_arm32(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		       struct mapping *found);

/* For one half of the address space, by TCR_EL1: the bits of an offset in a page, and in all. */
unsigned int guestcc_arm64_granule(u64 control, bool high);
unsigned int guestcc_arm64_address_bits(u64 control, bool high);

#endif
