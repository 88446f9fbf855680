/* SPDX-License-Identifier: GPL-2.0 */
/* A guest's files as its kernel holds them: identity, path and cached pages. */
#ifndef GUEST_INODE_H
#define GUEST_INODE_H

#include "guest/kernel.h"

/* One version of one file. The address alone could be another file's a moment later. */
struct inode_id {
	uint64_t gva;
	uint64_t number, size;
	int64_t mtime;
	uint32_t mtime_ns, generation;
};

bool inode_identify(struct kernel *kernel, uint64_t gva, struct inode_id *id);
bool inode_is_current(struct kernel *kernel, const struct inode_id *id);
void inode_read_uuid(struct kernel *kernel, const struct inode_id *id, uint8_t uuid[16]);

/* Copies the GUESTCC_PAGE_SIZE bytes at @offset, a multiple of that, if they are cached. */
bool inode_read_page(struct kernel *kernel, const struct inode_id *id, uint64_t offset, void *page);

/*
 * The path of @dentry from the root of the mounts that the vfsmount @mnt is among, or, if @mnt is
 * 0, from the root of its own file system. For g_free(); NULL if it cannot be read.
 */
char *dentry_path(struct kernel *kernel, uint64_t mnt, uint64_t dentry);

/* The inode at the path @names, ended by NULL, under the root of @task; 0 if it is not cached. */
uint64_t dentry_lookup(struct kernel *kernel, uint64_t task, const char *const *names);

#endif
