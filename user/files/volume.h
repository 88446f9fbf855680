/* SPDX-License-Identifier: GPL-2.0 */
/* A partition, or a whole disk without any, and the place of a file in it. */
#ifndef FILES_VOLUME_H
#define FILES_VOLUME_H

#include <glib.h>

#include "files/image.h"

struct volume {
	struct image *image;
	uint64_t start, size;
	char type[32]; /* blkid's name for what it holds; empty if unknown */
	uint8_t uuid[16];
};

#define VOLUMES_MAX 128 /* on one image */
#define EXTENTS_MAX 65536 /* of one file */

/* @len bytes at @offset in the file are at @at in the volume. */
struct extent {
	uint64_t offset, at, len;
};

/* A regular file. Holes and unwritten extents are left out: the guest may have yet to fill them. */
struct disk_inode {
	uint64_t number, size;
	int64_t mtime;
	uint32_t generation, extent_count;
	struct extent extents[]; /* in rising order */
};

bool volume_read(const struct volume *volume, uint64_t offset, void *bytes, size_t len);

/* Reads from the file whose @count extents these are. Fails at a hole. */
bool extents_read(const struct volume *volume, const struct extent *extents, size_t count,
		  uint64_t offset, void *bytes, size_t len);

/* Adds to a GArray of struct extent. False if the file has too many, or they do not rise. */
bool extents_add(GArray *extents, struct extent next);

/* What follows parses the guest's metadata, and so runs in a jail. */

/* Appends a struct volume for each of the image's. */
void volumes_probe(struct image *image, GByteArray *volumes);

/* Finds the regular file at @path, or if that is empty the one numbered @inode->number. */
typedef bool filesystem_find_fn(const struct volume *volume, const char *path,
				struct disk_inode *inode, GArray *extents);

filesystem_find_fn ext4_find, xfs_find;

#endif
