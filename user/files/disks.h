/* SPDX-License-Identifier: GPL-2.0 */
/* The file systems on the disks that one VM's VMM has open. */
#ifndef FILES_DISKS_H
#define FILES_DISKS_H

#include "files/guest_file.h"
#include "files/opener.h"
#include "files/volume.h"

struct disks;

/* A file as the disk had it at one moment: read it at once. Zeroed means none. */
struct disk_file {
	const struct volume *volume;
	struct disk_inode *inode;
};

struct disks *disks_new(struct opener *opener, uint32_t vm);
void disks_free(struct disks *disks);

/* Looks at the VMM's open files, unless it did so lately or already has @file's file system. */
void disks_prepare(struct disks *disks, const struct guest_file *file);

/* Ends the process that lookups start. Their results stay valid until disks_prepare(). */
void disks_rest(struct disks *disks);

/* The very inode of @file, unless the disk has yet to catch up with it. */
bool disks_find_inode(struct disks *disks, const struct guest_file *file, struct disk_file *found);

/* @path, on the next file system that has it. @next starts at 0. */
bool disks_find_path(struct disks *disks, const char *path, unsigned int *next,
		     struct disk_file *found);

/* Why @file's file system cannot be read, as a clause, or NULL if it can. For g_free(). */
char *disks_problem(const struct disks *disks, const struct guest_file *file);

bool disk_file_read(const struct disk_file *file, uint64_t offset, void *bytes, size_t len);
void disk_file_release(struct disk_file *file);

#endif
