/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way to a guest file's bytes. Copies are sought, in order, in what the user named, the
 * guest's RAM and disks, the host's debug files and debuginfod. A copy counts only if it has the
 * file's build id; without one, only if it is the same inode, or equals all that is in RAM.
 */
#ifndef FILES_FILES_H
#define FILES_FILES_H

#include "files/elfhead.h"

#define FILES_WANT_PROGRAM 1 /* the parts that are loaded to run it */
#define FILES_WANT_DEBUG 2 /* the parts that strip(1) moves to a separate file */

/* Takes what it needs of a copy, and returns the FILES_WANT_* that it still lacks. */
typedef unsigned int files_take_fn(void *ctx, const struct source *source,
				   const struct elf_head *head);

struct files {
	struct opener *opener;
	GHashTable *disks; /* by VM */
};

void files_init(struct files *files, struct opener *opener);
void files_release(struct files *files);
void files_forget_vm(struct files *files, uint32_t vm);

/* Offers copies of the ELF file @file until nothing is wanted. Returns what still is. */
unsigned int files_search(struct files *files, const struct guest_file *file, files_take_fn *take,
			  void *ctx);

/* Up to the last @max bytes of a file that has no build id, from the guest or --guestmount. */
bool files_copy_tail(struct files *files, const struct guest_file *file, size_t max,
		     struct excerpt *tail);

/* After a search: why the disk could not help, as a clause, or NULL. For g_free(). */
char *files_problem(struct files *files, const struct guest_file *file);

#endif
