// SPDX-License-Identifier: GPL-2.0
#include "guest/memory.h"

#include <glib.h>

#define PAGE GUESTCC_PAGE_SIZE
#define CACHED_PAGES 127 /* prime, for kernels align their tables to powers of two */
#define MAX_RUN (1U << 20)

struct cached_page {
	uint64_t gpa;
	uint32_t epoch;
	bool resident;
	uint8_t bytes[PAGE] __attribute__((aligned(16)));
};

static int ram_move(struct unwind_memory *memory, uint64_t gpa)
{
	struct guest_ram *ram = (struct guest_ram *)memory;
	struct cached_page *page = &ram->cache[gpa / PAGE % CACHED_PAGES];

	gpa &= -PAGE;
	memory->len = 0;
	if (page->gpa != gpa || page->epoch != ram->epoch) {
		page->gpa = gpa;
		page->epoch = ram->epoch;
		page->resident = ram->read(ram, gpa, page->bytes, PAGE) == PAGE;
		ram->pages_read++;
	}
	if (!page->resident)
		return GUESTCC_END_NOT_RAM;
	memory->start = gpa;
	memory->len = PAGE;
	memory->bytes = page->bytes;
	return 0;
}

void guest_ram_init(struct guest_ram *ram,
		    size_t (*read)(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len))
{
	*ram = (struct guest_ram){
		.memory.move = ram_move,
		.read = read,
		.cache = g_new0(struct cached_page, CACHED_PAGES),
		.epoch = 1,
	};
}

void guest_ram_refresh(struct guest_ram *ram)
{
	ram->epoch++;
	ram->memory.len = 0;
}

void guest_ram_release(struct guest_ram *ram)
{
	g_clear_pointer(&ram->cache, g_free);
}

void guest_space_init(struct guest_space *space, struct guest_ram *ram,
		      const struct guestcc_paging *paging, unsigned int word)
{
	struct guestcc_paging copy = *paging;

	*space = (struct guest_space){ .ram = ram, .word = word, .epoch = ram->epoch };
	guestcc_virtual_init(&space->virt, &ram->memory, &copy);
}

bool guest_translate(struct guest_space *space, uint64_t gva, uint64_t *gpa)
{
	if (space->epoch != space->ram->epoch) {
		struct guestcc_paging paging = space->virt.paging;

		guestcc_virtual_init(&space->virt, &space->ram->memory, &paging);
		space->epoch = space->ram->epoch;
	}
	return !guestcc_translate(&space->virt, gva, gpa);
}

void guest_forget(struct guest_space *space, uint64_t gva)
{
	uint64_t gpa;

	if (guest_translate(space, gva, &gpa))
		space->ram->cache[gpa / PAGE % CACHED_PAGES].epoch = 0;
	space->ram->memory.len = 0;
}

/* Reads a run of whole pages that follow each other in physical memory too, past the cache. */
static size_t read_run(struct guest_space *space, uint64_t gva, uint64_t gpa, void *buffer,
		       size_t len)
{
	size_t run = PAGE;
	uint64_t next;

	while (run + PAGE <= MIN(len, MAX_RUN) && guest_translate(space, gva + run, &next) &&
	       next == gpa + run)
		run += PAGE;
	space->ram->pages_read += run / PAGE;
	return space->ram->read(space->ram, gpa, buffer, run);
}

/* Reads some of @len bytes, and none only if the first cannot be read. */
static size_t read_some(struct guest_space *space, uint64_t gva, void *buffer, size_t len)
{
	struct unwind_memory *memory = &space->ram->memory;
	uint64_t gpa;

	space->ram->reads++;
	if (!guest_translate(space, gva, &gpa))
		return 0;
	if (gva % PAGE == 0 && len >= PAGE)
		return read_run(space, gva, gpa, buffer, len);
	if (memory->move(memory, gpa))
		return 0;
	len = MIN(len, PAGE - gpa % PAGE);
	memcpy(buffer, memory->bytes + gpa % PAGE, len);
	return len;
}

bool guest_read(struct guest_space *space, uint64_t gva, void *buffer, size_t len)
{
	for (size_t done = 0, got; done < len; done += got) {
		got = read_some(space, gva + done, (uint8_t *)buffer + done, len - done);
		if (!got) {
			memset(buffer, 0, len);
			space->fault = true;
			return false;
		}
	}
	return true;
}

size_t guest_read_sparse(struct guest_space *space, uint64_t gva, void *buffer, size_t len)
{
	size_t total = 0;

	for (size_t done = 0, got; done < len; done += got) {
		got = read_some(space, gva + done, (uint8_t *)buffer + done, len - done);
		total += got;
		if (!got) {
			got = MIN(len - done, PAGE);
			memset((uint8_t *)buffer + done, 0, got);
		}
	}
	return total;
}

uint64_t guest_uint(struct guest_space *space, uint64_t gva, unsigned int size)
{
	uint64_t value = 0;

	guest_read(space, gva, &value, MIN(size, sizeof(value)));
	return GUINT64_FROM_LE(value);
}

void guest_string(struct guest_space *space, uint64_t gva, char *text, size_t size)
{
	size_t done = 0;

	while (done < size - 1) {
		size_t len = MIN(size - 1 - done, PAGE - (gva + done) % PAGE);

		guest_read(space, gva + done, text + done, len);
		if (memchr(text + done, 0, len))
			return;
		done += len;
	}
	text[done] = 0;
}

void *guest_copy(struct guest_space *space, uint64_t gva, size_t len)
{
	void *copy = g_malloc(len + 1);

	if (guest_read(space, gva, copy, len))
		return copy;
	g_free(copy);
	return NULL;
}
