/* SPDX-License-Identifier: GPL-2.0 */
/* A host file that stands for a guest's, with some of its pages in the guest's RAM. */
#ifndef SELFTESTS_FAKE_RAM_H
#define SELFTESTS_FAKE_RAM_H

#include <glib.h>

#include "files/guest_file.h"

struct fake_ram {
	const char *bytes;
	size_t size;
	unsigned int percent; /* of the pages after the first that are resident */
	uint32_t seed;
};

static inline bool fake_ram_read(void *ctx, uint64_t offset, void *page)
{
	const struct fake_ram *ram = ctx;
	uint32_t mixed = (uint32_t)(offset / FILE_PAGE + ram->seed * 7919) * 0x9e3779b1U;

	if (offset >= ram->size || (offset && (mixed >> 16) % 100 >= ram->percent))
		return false;
	memset(page, 0, FILE_PAGE);
	memcpy(page, ram->bytes + offset, MIN(FILE_PAGE, ram->size - offset));
	return true;
}

static inline struct guest_file fake_ram_file(struct fake_ram *ram, const char *path)
{
	struct guest_file file = {
		.path = path, .size = ram->size, .read_page = fake_ram_read, .ctx = ram
	};

	file.build_id = guest_file_build_id(&file);
	return file;
}

#endif
