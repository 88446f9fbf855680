// SPDX-License-Identifier: GPL-2.0
#include "guest/inode.h"

/* An xarray's entries (include/linux/xarray.h). */
#define XA_IS_INTERNAL(entry) (((entry)&3) == 2)
#define XA_IS_NODE(entry) (XA_IS_INTERNAL(entry) && (entry) > 4096)
#define XA_DEPTH_MAX 12

bool inode_identify(struct kernel *kernel, uint64_t gva, struct inode_id *id)
{
	guest_faulted(&kernel->space);
	*id = (struct inode_id){
		.gva = gva,
		.number = read_field(kernel, gva, INODE_NUMBER),
		.size = read_field(kernel, gva, INODE_SIZE),
		.mtime = read_field(kernel, gva, INODE_MTIME),
		.mtime_ns = read_field(kernel, gva, INODE_MTIME_NS),
		.generation = read_field(kernel, gva, INODE_GENERATION),
	};
	return !guest_faulted(&kernel->space);
}

bool inode_is_current(struct kernel *kernel, const struct inode_id *id)
{
	struct inode_id now;

	return inode_identify(kernel, id->gva, &now) && !memcmp(&now, id, sizeof(now));
}

void inode_read_uuid(struct kernel *kernel, const struct inode_id *id, uint8_t uuid[16])
{
	guest_read(&kernel->space,
		   read_field(kernel, id->gva, INODE_SB) + offset_of(kernel, SB_UUID), uuid, 16);
}

/* The first page of the folio that holds page @index, or 0. */
static uint64_t find_folio(struct kernel *kernel, uint64_t mapping, uint64_t index)
{
	unsigned int word = kernel->arch->word, slots = size_of(kernel, XA_NODE_SLOTS) / word ?: 1;
	uint64_t entry = read_field(kernel, mapping, MAPPING_HEAD);

	if (!XA_IS_NODE(entry) && index)
		return 0;
	for (int depth = 0; XA_IS_NODE(entry) && depth < XA_DEPTH_MAX; depth++) {
		uint64_t first = entry - 2 + offset_of(kernel, XA_NODE_SLOTS);
		uint64_t slot = index >> (read_field(kernel, entry - 2, XA_NODE_SHIFT) & 63);

		if (!depth && slot >= slots)
			return 0;
		entry = guest_word(&kernel->space, first + slot % slots * word);
		/* The later slots of a large folio give the number of its first. */
		if (XA_IS_INTERNAL(entry) && entry >> 2 < slots)
			entry = guest_word(&kernel->space, first + (entry >> 2) * word);
	}
	return entry & 3 ? 0 : entry;
}

static bool folio_is_valid(struct kernel *kernel, uint64_t folio, uint64_t mapping, uint64_t first)
{
	int64_t uptodate = kernel->types.constants[CONST_PG_UPTODATE];

	return read_field(kernel, folio, PAGE_MAPPING) == mapping &&
	       read_field(kernel, folio, PAGE_INDEX) == first && uptodate >= 0 &&
	       read_field(kernel, folio, PAGE_FLAGS) >> (uptodate & 63) & 1;
}

/* The guest can reuse the page at any time, so it must be the file's before and after. */
bool inode_read_page(struct kernel *kernel, const struct inode_id *id, uint64_t offset, void *page)
{
	struct guest_ram *ram = kernel->space.ram;
	uint64_t mapping, folio, first, gpa;

	if (offset >= id->size)
		return false;
	guest_faulted(&kernel->space);
	mapping = read_field(kernel, id->gva, INODE_MAPPING);
	folio = find_folio(kernel, mapping, offset >> kernel->page_shift);
	if (!folio)
		return false;
	first = read_field(kernel, folio, PAGE_INDEX);
	gpa = kernel->arch->page_address(kernel, folio) + offset - (first << kernel->page_shift);
	if (first > offset >> kernel->page_shift ||
	    !folio_is_valid(kernel, folio, mapping, first) || guest_faulted(&kernel->space) ||
	    ram->read(ram, gpa, page, GUESTCC_PAGE_SIZE) != GUESTCC_PAGE_SIZE)
		return false;
	guest_forget(&kernel->space, folio);
	return folio_is_valid(kernel, folio, mapping, first) && !guest_faulted(&kernel->space);
}
