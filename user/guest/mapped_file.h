/* SPDX-License-Identifier: GPL-2.0 */
/* The files that a guest's processes map, each looked into once and tied to its binary. */
#ifndef GUEST_MAPPED_FILE_H
#define GUEST_MAPPED_FILE_H

#include "guest/inode.h"
#include "symbols/binary.h"

struct mapped_file {
	struct inode_id id; /* of a vDSO: the address and size of the kernel's image */
	bool is_vdso;
	struct guest_file file; /* its strings are ours; it has no read_page */
	struct binary *binary;
};

struct mapped_files {
	struct kernel *kernel;
	struct binaries *binaries;
	uint32_t vm;
	GHashTable *by_inode;
	size_t path_bytes;
	uint32_t version; /* changes whenever a load has changed a binary's names */
};

/* Reads a page of a file that is mapped but not cached. */
struct page_source {
	bool (*read)(struct page_source *source, const struct inode_id *id, uint64_t offset,
		     void *page);
};

void mapped_files_init(struct mapped_files *set, struct kernel *kernel, struct binaries *binaries,
		       uint32_t vm);
void mapped_files_release(struct mapped_files *set);

/* A full set finds no new file until it is emptied. */
bool mapped_files_are_full(const struct mapped_files *set);
void mapped_files_empty(struct mapped_files *set);

/* For the struct file at @gva, or the vDSO of the mm_struct at @mm. NULL if it cannot be read. */
struct mapped_file *mapped_files_find(struct mapped_files *set, uint64_t gva);
struct mapped_file *mapped_files_find_vdso(struct mapped_files *set, uint64_t mm);

/* Copies the FILE_PAGE bytes at @offset, if the guest's kernel holds them. */
bool mapped_file_read_page(struct kernel *kernel, const struct mapped_file *file, uint64_t offset,
			   void *page);

/* @mapped may be NULL. */
void mapped_file_load(struct mapped_files *set, struct mapped_file *file,
		      struct page_source *mapped);

/* The text of the small file with this inode, for g_free(), or NULL. */
char *mapped_files_read_text(struct mapped_files *set, const struct inode_id *id, const char *path,
			     size_t *len);

#endif
