/* SPDX-License-Identifier: GPL-2.0 */
/* A running guest's memory, physical and virtual. Any read may fail, and any byte may lie. */
#ifndef GUEST_MEMORY_H
#define GUEST_MEMORY_H

#include "unwind/paging.h"

/* Physical memory behind a small cache, which also keeps a walk's view of a page from changing. */
struct guest_ram {
	struct unwind_memory memory;
	/* Returns how many bytes it read before the first page that is not resident. */
	size_t (*read)(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len);
	struct cached_page *cache;
	uint32_t epoch;
	uint64_t pages_read, reads;
};

void guest_ram_init(struct guest_ram *ram,
		    size_t (*read)(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len));
/* Drops the cache: what is read next is the guest's memory as it is then. */
void guest_ram_refresh(struct guest_ram *ram);
void guest_ram_release(struct guest_ram *ram);

/*
 * What has been spent on reading so far, in pages; 32 reads from the cache take as long as one.
 * A guest's lists nest, so a limit on each does not bound a walk. A limit on this does.
 */
static inline int64_t guest_ram_work(const struct guest_ram *ram)
{
	return ram->pages_read + ram->reads / 32;
}

/* Reads through one set of page tables. */
struct guest_space {
	struct virtual_memory virt;
	struct guest_ram *ram;
	unsigned int word; /* the size of a pointer */
	uint32_t epoch;
	bool fault; /* sticky: read an object's fields, test this, then use them */
};

void guest_space_init(struct guest_space *space, struct guest_ram *ram,
		      const struct guestcc_paging *paging, unsigned int word);
bool guest_translate(struct guest_space *space, uint64_t gva, uint64_t *gpa);

/* These set @space->fault, and give zeros, for what they cannot read. */
bool guest_read(struct guest_space *space, uint64_t gva, void *buffer, size_t len);
uint64_t guest_uint(struct guest_space *space, uint64_t gva, unsigned int size);
/* A string of at most @size - 1 bytes; a longer one is cut. */
void guest_string(struct guest_space *space, uint64_t gva, char *text, size_t size);

static inline uint64_t guest_word(struct guest_space *space, uint64_t gva)
{
	return guest_uint(space, gva, space->word);
}

/* A copy for g_free(), or NULL if any of it cannot be read. The caller has bounded @len. */
void *guest_copy(struct guest_space *space, uint64_t gva, size_t len);

/* Reads what it can of whole pages, leaves zeros for the rest, and returns how many bytes it got. */
size_t guest_read_sparse(struct guest_space *space, uint64_t gva, void *buffer, size_t len);

/* For an unwinder. Nothing else may read the same RAM while it runs. */
static inline struct unwind_memory *guest_space_window(struct guest_space *space)
{
	return &space->virt.memory;
}

/* Drops the cached page that holds @gva. */
void guest_forget(struct guest_space *space, uint64_t gva);

/* Tests and clears @space->fault. */
static inline bool guest_faulted(struct guest_space *space)
{
	bool fault = space->fault;

	space->fault = false;
	return fault;
}

#endif
