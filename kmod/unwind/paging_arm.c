// SPDX-License-Identifier: GPL-2.0
/* Arm's stage-1 translation tables: VMSAv8-64, and the long and short formats of AArch32. */
#include "unwind/paging.h"

#define BITS(high, low) ((~0ULL >> (63 - (high))) & (~0ULL << (low)))

/* TCR_EL1 has these twice: for the low half of the addresses, and 16 bits up for the high half. */
#define CONTROL_SIZE 0x3f
#define CONTROL_NO_WALKS 0x80
#define CONTROL_GRANULE_SHIFT 14

#define CONTROL_LONG_FORMAT (1U << 31) /* AArch32's TTBCR.EAE */
#define CONTROL_OUTPUT_SHIFT 32
#define CONTROL_TOP_BYTE_SHIFT 37
#define CONTROL_DS (1ULL << 59) /* 52 bits with the 4k and 16k granules */

#define ENTRY_VALID 1
#define ENTRY_TABLE 2 /* at the last level, a page */
#define ENTRY_USER 0x40

struct regime {
	u64 root;
	unsigned int bits, granule; /* log2 of the span, and of a page */
	bool wide; /* output addresses have 52 bits */
};

unsigned int guestcc_arm64_granule(u64 control, bool high)
{
	static const u8 shifts[2][4] = { { 12, 16, 14, 12 }, { 12, 14, 12, 16 } };

	return shifts[high][control >> (CONTROL_GRANULE_SHIFT + 16 * high) & 3];
}

unsigned int guestcc_arm64_address_bits(u64 control, bool high)
{
	unsigned int bits = 64 - (control >> 16 * high & CONTROL_SIZE);
	unsigned int most =
		control & CONTROL_DS || guestcc_arm64_granule(control, high) == 16 ? 52 : 48;

	return bits > most ? most : bits < 17 ? 17 : bits;
}

static __always_inline int read_entry(struct unwind_memory *physical, u64 gpa, unsigned int size,
				      struct mapping *found, u64 *entry)
{
	int end = guestcc_read_entry(physical, gpa, size, found);

	*entry = found->entry;
	return end;
}

static u64 output_address(const struct regime *r, u64 entry)
{
	if (!r->wide)
		return entry & BITS(47, r->granule);
	if (r->granule == 16)
		return (entry & BITS(47, 16)) | (entry & BITS(15, 12)) << 36;
	return (entry & BITS(49, r->granule)) | (entry & BITS(9, 8)) << 42;
}

static int walk_long(const struct regime *r, struct unwind_memory *physical, u64 gva,
		     struct mapping *found)
{
	unsigned int stride = r->granule - 3;
	unsigned int shift = r->granule + (r->bits - r->granule - 1) / stride * stride;
	unsigned int largest = r->granule + stride * (1 + (r->granule == 12) + r->wide);
	u64 table = r->wide ? (r->root & BITS(47, 6)) | (r->root & BITS(5, 2)) << 46 :
			      r->root & BITS(47, 3);

	for (gva &= BITS(r->bits - 1, 0);; shift -= stride) {
		u64 entry;
		int end = read_entry(physical, table + (gva >> shift) * 8, 8, found, &entry);

		found->size = 1ULL << shift;
		if (end || !(entry & ENTRY_VALID))
			return end ?: GUESTCC_END_UNMAPPED;
		table = output_address(r, entry);
		gva &= found->size - 1;
		if (shift > r->granule && entry & ENTRY_TABLE)
			continue;
		if (shift > largest || (shift == r->granule && !(entry & ENTRY_TABLE)))
			return GUESTCC_END_UNMAPPED;
		found->gpa = table;
		found->user = entry & ENTRY_USER;
		return 0;
	}
}

int guestcc_walk_arm64(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		       struct mapping *found)
{
	u64 control = paging->control;
	bool high = gva >> 55 & 1;
	struct regime r = {
		.root = high ? paging->high_root : paging->root,
		.bits = guestcc_arm64_address_bits(control, high),
		.granule = guestcc_arm64_granule(control, high),
	};
	u64 checked = BITS(control >> (CONTROL_TOP_BYTE_SHIFT + high) & 1 ? 55 : 63, r.bits);

	r.wide =
		r.granule == 16 ? (control >> CONTROL_OUTPUT_SHIFT & 7) == 6 : control & CONTROL_DS;
	found->size = 1ULL << r.bits;
	if ((high ? ~gva : gva) & checked || control >> 16 * high & CONTROL_NO_WALKS)
		return GUESTCC_END_UNMAPPED;
	return walk_long(&r, physical, gva, found);
}

static int walk_short(u32 table, struct unwind_memory *physical, u32 gva, struct mapping *found)
{
	u64 entry;
	int end = read_entry(physical, table + (gva >> 20) * 4ULL, 4, found, &entry);

	found->size = 1 << 20;
	if (end || !(entry & 3))
		return end ?: GUESTCC_END_UNMAPPED;
	found->gpa = entry;
	found->user = entry >> 11 & 1;
	if (entry & 2 && entry >> 18 & 1) { /* a supersection, with 40 bits of address */
		found->size = 1 << 24;
		found->gpa |= (entry & BITS(23, 20)) << 12 | (entry & BITS(8, 5)) << 31;
	}
	if (entry & 2)
		return 0;
	found->size = 1 << 12;
	end = read_entry(physical, (entry & BITS(31, 10)) + (gva >> 12 & 255) * 4ULL, 4, found,
			 &entry);
	if (end || !(entry & 3))
		return end ?: GUESTCC_END_UNMAPPED;
	found->size = entry & 2 ? 1 << 12 : 1 << 16;
	found->gpa = entry;
	found->user = entry >> 5 & 1;
	return 0;
}

int guestcc_walk_arm32(const struct guestcc_paging *paging, struct unwind_memory *physical, u64 gva,
		       struct mapping *found)
{
	unsigned int low_bits = 32 - (paging->control & 7),
		     high_bits = 32 - (paging->control >> 16 & 7);
	bool high = gva >> low_bits;
	struct regime r = { .granule = 12 };

	found->size = 1 << 20;
	if (gva >> 32)
		return GUESTCC_END_UNMAPPED;
	if (!(paging->control & CONTROL_LONG_FORMAT))
		return walk_short(high ? paging->high_root & BITS(31, 14) :
					 paging->root & BITS(31, low_bits - 18),
				  physical, gva, found);
	if (high_bits < 32)
		high = !((u32)~gva >> high_bits);
	if (!high && gva >> low_bits)
		return GUESTCC_END_UNMAPPED;
	r.root = high ? paging->high_root : paging->root;
	r.bits = high ? high_bits : low_bits;
	return walk_long(&r, physical, gva, found);
}
