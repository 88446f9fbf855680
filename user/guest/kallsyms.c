// SPDX-License-Identifier: GPL-2.0
/* Reads no more of the kernel's image than it takes to come upon the table. */
#include <glib.h>
#include <sys/mman.h>

#include "base/scoped.h"
#include "guest/kallsyms_layout.h"

#define MIB (1UL << 20)
#define CHUNK (MIB / 4)
#define MAX_SPAN (64 * MIB)
#define MAX_HOLE (4 * MIB) /* sections are aligned to 2 MiB, and the gaps unmapped */
#define LOOK_AHEAD 8192 /* for the rest of a token table and its index */
#define MAX_CANDIDATES 4

struct quest {
	const struct kallsyms_anchor *anchor;
	const struct symbol_sink *sink;
	struct guestcc_canary *canaries;
};

/* Pages are reserved and not touched until they are read, so offsets and pointers stay put. */
struct image {
	struct guest_space *space;
	uint8_t *bytes;
	uint64_t gva;
	size_t len, hole; /* so far; and how much of its end could not be read */
	bool has_holes;
};

static void image_release(struct image *image)
{
	if (image->bytes != MAP_FAILED)
		munmap(image->bytes, MAX_SPAN);
}

static bool image_grow(struct image *image)
{
	uint64_t gva = image->gva + image->len, gpa;
	size_t got;

	if (image->len == MAX_SPAN || gva < image->gva)
		return false;
	got = guest_read_sparse(image->space, gva, image->bytes + image->len, CHUNK);
	image->has_holes |= got < CHUNK && guest_translate(image->space, gva, &gpa) &&
			    guest_translate(image->space, gva + CHUNK - 1, &gpa);
	image->hole = got ? 0 : image->hole + CHUNK;
	image->len += CHUNK;
	return true;
}

/* Returns 0, or the errno for how far it got: ENOENT before the tokens, EBADMSG after them. */
static int try_table(struct image *image, size_t digits, const struct quest *quest)
{
	struct kallsyms table = { image->bytes, image->len, image->gva, image->space->word };

	if (!kallsyms_find_tokens(&table, digits))
		return ENOENT;
	if (!kallsyms_find_names(&table))
		return EBADMSG;
	while (image->len < kallsyms_end(&table) && image_grow(image))
		;
	table.len = image->len;
	return kallsyms_decode(&table, quest->anchor, quest->sink, quest->canaries) ? 0 : EBADMSG;
}

/* Searches upwards from @start, across any hole that lies below the anchor. */
static int search_from(struct guest_space *space, uint64_t start, const struct quest *quest)
{
	SCOPED(image)
	image = {
		.space = space,
		.gva = start & -CHUNK,
		.bytes = mmap(NULL, MAX_SPAN, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
	};
	unsigned int damaged = 0, hits = 0;

	for (size_t from = 0; image.bytes != MAP_FAILED && damaged < MAX_CANDIDATES;) {
		size_t end = image.len > LOOK_AHEAD ? image.len - LOOK_AHEAD : 0;
		const uint8_t *hit = from >= end ? NULL :
						   memmem(image.bytes + from,
							  end - from + sizeof(KALLSYMS_DIGITS),
							  KALLSYMS_DIGITS, sizeof(KALLSYMS_DIGITS));

		if (hit && hits++ < 4096) {
			int ret = try_table(&image, hit - image.bytes, quest);

			if (!ret)
				return 0;
			damaged += ret == EBADMSG;
			from = hit - image.bytes + 1;
			continue;
		}
		from = MAX(from, end);
		if ((image.hole >= MAX_HOLE && image.gva + image.len > quest->anchor->addr) ||
		    !image_grow(&image))
			break;
	}
	return image.has_holes ? EAGAIN : damaged ? EBADMSG : ENOENT;
}

/* The lowest address of the image that @addr is in. */
static uint64_t image_start(struct guest_space *space, uint64_t addr)
{
	uint64_t start = addr, gpa;

	for (uint64_t at = addr; at >= CHUNK && addr - at < MAX_SPAN - 8 * MIB; at -= CHUNK) {
		if (guest_translate(space, at, &gpa))
			start = at;
		else if (start - at > MAX_HOLE)
			break;
	}
	return start;
}

int guest_kallsyms_read(struct guest_space *space, const struct kallsyms_anchor *anchor,
			const struct symbol_sink *sink, struct guestcc_canary *canaries,
			struct error *err)
{
	const struct quest quest = { anchor, sink, canaries };
	int ret = search_from(space, anchor->addr, &quest);

	/* Early in a boot the handlers are __init code, which lies above the table. */
	if (ret && image_start(space, anchor->addr) != anchor->addr) {
		int again = search_from(space, image_start(space, anchor->addr), &quest);

		ret = again && ret != ENOENT ? ret : again;
	}
	if (ret == EAGAIN)
		return fail(err, EAGAIN,
			    "it is not Linux, or parts of its kernel are not resident on the host");
	if (ret == EBADMSG)
		return fail(err, EBADMSG,
			    "its kernel's symbol table is damaged, or of a new layout");
	return ret ? fail(err, ENOENT, "it is not Linux, or was built without kallsyms") : 0;
}
