/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of a file in a guest. All but @vm may be zero, for "unknown", and all may lie. */
#ifndef FILES_GUEST_FILE_H
#define FILES_GUEST_FILE_H

#include "base/buildid.h"

/* The unit of reading, whatever the page sizes of guest and host. */
#define FILE_PAGE 4096

struct guest_file {
	uint32_t vm; /* as in files/host.h */
	const char *path; /* from the guest's root */
	const char *fs_path; /* from the root of its file system */
	struct build_id build_id;

	uint8_t fs_uuid[16];
	uint64_t inode, size;
	uint32_t generation;
	int64_t mtime; /* seconds; tells apart the contents of one inode that have no build id */

	/* Copies the FILE_PAGE bytes at @offset, a multiple of that, if they are in guest RAM. */
	bool (*read_page)(void *ctx, uint64_t offset, void *page);
	void *ctx;
};

/* The build id by the file's pages in RAM alone: unknown if it has none, or they are not there. */
struct build_id guest_file_build_id(const struct guest_file *file);

#endif
