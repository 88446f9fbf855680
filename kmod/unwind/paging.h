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
	const u8 __user *entry_at; /* the last entry of the walk, if it has eight bytes */
	u64 entry;
};

#define SHORTCUTS \
	128 /* a page may be in either of a pair, for a sample needs the same few each time */

/*
 * A page that an earlier sample found. Like a TLB's entry it skips the walk, but no flush reaches
 * it, so it holds only while the guest's own entry for the page is unchanged.
 */
struct shortcut {
	u64 page, tables, gpa;
	const u8 __user *bytes, *entry_at;
	u64 entry, epoch;
	bool user;
};

struct virtual_memory {
	struct unwind_memory memory; /* its window is one page */
	struct unwind_memory *physical;
	struct guestcc_paging paging;
	u64 window_gpa;
	struct mapping last;
	bool hide_user; /* pages that user code may reach count as unmapped */
	/* Set by guestcc_virtual_use_shortcuts(). */
	struct shortcut *shortcuts;
	u64 epoch, tables;
};

/* For the walks. */
static __always_inline int guestcc_read_entry(struct unwind_memory *physical, u64 gpa,
					      unsigned int size, struct mapping *found)
{
	int end = physical->move(physical, gpa);

	found->entry_at = end || size != 8 ? NULL : physical->bytes + (gpa - physical->start);
	return end ?: guestcc_memory_read(physical, gpa, size, &found->entry);
}

void guestcc_virtual_init(struct virtual_memory *virt, struct unwind_memory *physical,
			  const struct guestcc_paging *paging);

/*
 * For when @virt->paging is settled. The windows of @virt->physical must stay valid for as long as
 * @epoch, which is never 0, is the same.
 */
void guestcc_virtual_use_shortcuts(struct virtual_memory *virt, struct shortcut *shortcuts,
				   u64 epoch);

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
