/* SPDX-License-Identifier: GPL-2.0 */
/* A buffer as a guest's physical memory. */
#ifndef LEARN_FLAT_H
#define LEARN_FLAT_H

#include <glib.h>

#include "guest/memory.h"

struct flat_ram {
	struct guest_ram ram;
	uint8_t *bytes;
	uint64_t gpa, size;
	uint64_t absent_gpa, absent_size; /* not resident */
};

static inline size_t flat_ram_read(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len)
{
	struct flat_ram *flat = (struct flat_ram *)ram;
	uint64_t offset = gpa - flat->gpa;

	if (offset >= flat->size || gpa - flat->absent_gpa < flat->absent_size)
		return 0;
	if (flat->absent_size && flat->absent_gpa - gpa < len)
		len = flat->absent_gpa - gpa;
	/* A last page that the buffer only starts is filled up with zeros. */
	len = MIN(len, (flat->size - offset + GUESTCC_PAGE_SIZE - 1) & -GUESTCC_PAGE_SIZE);
	memset(buffer, 0, len > flat->size - offset ? len : 0);
	memcpy(buffer, flat->bytes + offset, MIN(len, flat->size - offset));
	return len;
}

static inline void flat_ram_init(struct flat_ram *flat, const void *bytes, uint64_t gpa,
				 uint64_t size)
{
	*flat = (struct flat_ram){ .bytes = (uint8_t *)bytes, .gpa = gpa, .size = size };
	guest_ram_init(&flat->ram, flat_ram_read);
}

static inline void flat_ram_release(struct flat_ram *flat)
{
	guest_ram_release(&flat->ram);
}

#endif
