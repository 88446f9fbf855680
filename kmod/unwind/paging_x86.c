// SPDX-License-Identifier: GPL-2.0
/* x86 page tables, after Intel's SDM, volume 3A, chapter 4. */
#include "unwind/paging.h"

#define ENTRY_PRESENT 0x01
#define ENTRY_USER 0x04
#define ENTRY_LARGE 0x80
#define ENTRY_ADDRESS 0x000ffffffffff000ULL

/* The caller aligns the address to the page's size, which drops a large page's PAT bit. */
static int found_page(struct mapping *found, u64 gpa, u64 user)
{
	found->gpa = gpa;
	found->user = user & ENTRY_USER;
	return 0;
}

static __always_inline int read_entry(struct unwind_memory *physical, u64 gpa, unsigned int size,
				      struct mapping *found, u64 *entry)
{
	int end = guestcc_read_entry(physical, gpa, size, found);

	*entry = found->entry;
	return end ?: *entry & ENTRY_PRESENT ? 0 : GUESTCC_END_UNMAPPED;
}

static int walk_32bit(const struct guestcc_paging *paging, struct unwind_memory *physical, u32 gva,
		      struct mapping *found)
{
	u64 pde, pte;
	int end;

	found->size = 1 << 22;
	end = read_entry(physical, (paging->root & 0xfffff000) + (gva >> 22) * 4ULL, 4, found,
			 &pde);
	if (end)
		return end;
	/* PSE-36 keeps address bits 39:32 in bits 20:13. */
	if (paging->mode == GUESTCC_PAGING_X86_32_PSE && pde & ENTRY_LARGE)
		return found_page(found, (pde & 0xffc00000) | (pde >> 13 & 0xff) << 32, pde);
	found->size = 1 << 12;
	end = read_entry(physical, (pde & 0xfffff000) + (gva >> 12 & 1023) * 4ULL, 4, found, &pte);
	return end ?: found_page(found, pte & 0xfffff000, pde & pte);
}

/* Tables of 512 entries, the first of which is indexed by the address bits from @shift up. */
static int walk_levels(struct unwind_memory *physical, u64 table, unsigned int shift, u64 gva,
		       struct mapping *found)
{
	for (u64 user = ENTRY_USER;; shift -= 9) {
		u64 entry;
		int end = read_entry(physical, table + (gva >> shift & 511) * 8, 8, found, &entry);

		if (!end) {
			user &= entry;
			table = entry & ENTRY_ADDRESS;
			if (shift > 12 && !(entry & ENTRY_LARGE))
				continue;
			/* No page is larger than 1 GiB: above that the bit is reserved. */
			end = shift > 30 ? GUESTCC_END_UNMAPPED : found_page(found, table, user);
		}
		found->size = 1ULL << shift;
		return end;
	}
}

int guestcc_walk_x86(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		     struct mapping *found)
{
	unsigned int bits = paging->mode == GUESTCC_PAGING_X86_5LEVEL ? 57 : 48;
	u64 pdpte;
	int end;

	found->size = 1 << 30;
	if (paging->mode >= GUESTCC_PAGING_X86_4LEVEL) {
		if ((u64)((s64)(gva << (64 - bits)) >> (64 - bits)) != gva)
			return GUESTCC_END_UNMAPPED;
		return walk_levels(physical, paging->root & ENTRY_ADDRESS, bits - 9, gva, found);
	}
	if (gva >> 32)
		return GUESTCC_END_UNMAPPED;
	if (paging->mode != GUESTCC_PAGING_X86_PAE)
		return walk_32bit(paging, physical, gva, found);
	end = read_entry(physical, (paging->root & 0xffffffe0) + (gva >> 30) * 8, 8, found, &pdpte);
	return end ?: walk_levels(physical, pdpte & ENTRY_ADDRESS, 21, gva, found);
}
