// SPDX-License-Identifier: GPL-2.0
/* The page walkers. The input is the registers, some addresses, and then physical memory. */
#include "base/scoped.h"
#include "learn/flat.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		struct guestcc_paging paging;
		uint64_t gvas[4];
	} head;
	SCOPED(flat_ram) flat = {};
	struct guest_space space;

	if (size < sizeof(head))
		return 0;
	memcpy(&head, data, sizeof(head));
	head.paging.mode %= GUESTCC_PAGING_COUNT + 1;
	flat_ram_init(&flat, data + sizeof(head), 0, size - sizeof(head));
	guest_space_init(&space, &flat.ram, &head.paging, 8);
	for (size_t i = 0; i < G_N_ELEMENTS(head.gvas); i++) {
		uint64_t word, gpa;

		if (guest_translate(&space, head.gvas[i], &gpa) &&
		    (gpa ^ head.gvas[i]) % GUESTCC_PAGE_SIZE)
			abort();
		guestcc_memory_read(guest_space_window(&space), head.gvas[i], 8, &word);
	}
	return 0;
}
