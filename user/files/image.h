/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A disk image as the guest sees it: a raw file, a block device, or qcow2 over its backing image.
 * The VMM is writing to it, so no table is cached.
 *
 * qcow2 is read here because libqcow 20201213 gives wrong bytes for overlays and zero clusters,
 * and opens neither raw backing files, zstd clusters nor extended L2 entries.
 */
#ifndef FILES_IMAGE_H
#define FILES_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
	int fd;
	uint64_t size;
	const char *problem; /* why it cannot be read, as in "it ..."; or NULL */

	char *backing_name; /* never to be opened */
	bool backing_is_raw;
	struct image *backing; /* the caller finds it, and makes no cycle */

	unsigned int cluster_bits; /* 0 for a raw image */
	uint64_t l1_offset, l1_count;
	bool extended_l2, zstd;
	uint8_t *inflated; /* the last compressed cluster, which is never rewritten in place */
	uint64_t inflated_entry;
};

/* Takes over @fd. */
void image_init(struct image *image, int fd);
void image_release(struct image *image);

/* Forgets what the first bytes seemed to say: an overlay knows better. */
void image_make_raw(struct image *image);

bool image_read(struct image *image, uint64_t offset, void *bytes, size_t len);

/* Exactly @len bytes of a host file. */
bool read_exactly(int fd, uint64_t offset, void *bytes, size_t len);

#endif
