/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of a guest's code, for a decoder. Code that cannot be had is filled with 0xff, which is no
 * instruction: zeros would decode, and lead the trace astray.
 */
#ifndef COLLECT_PT_CODE_H
#define COLLECT_PT_CODE_H

#include "collect/collect.h"
#include "collect/vm.h"

#define PT_NO_CODE 0xff

/* pt_programs.c */

struct pt_program {
	struct mapped_file file; /* its strings are ours */
	char *path; /* the guest's, with a number added if another file has had it */
	uint32_t number;
	uint8_t *has_page; /* NULL once it is whole, or if it is not to be copied */
};

struct pt_programs {
	struct collect_client *client;
	int list_fd; /* see struct pt_folder */
	uint32_t *last_number; /* shared by all VMs */
	GHashTable *by_inode, *paths;
	uint64_t bytes;
	bool said_full;
};

void pt_programs_init(struct pt_programs *set, struct collect_client *client, int list_fd,
		      uint32_t *last_number);
/* Copies what there is of the file, if it is new. */
const struct pt_program *pt_programs_add(struct pt_programs *set, struct collected_vm *vm,
					 const struct mapped_file *file);
/* Tries again for the pages that were missing. */
void pt_programs_complete(struct pt_programs *set, struct collected_vm *vm);
void pt_programs_release(struct pt_programs *set);

/* pt_kernel.c */

/* Zeroed means empty. */
struct pt_kernel {
	GPtrArray *pieces; /* struct pt_piece, in the order of their arrival */
	uint64_t bytes;
};

struct pt_piece {
	uint64_t start;
	char name[REGION_NAME_MAX];
	GByteArray *code;
	GString *symbols; /* lines of kallsyms */
};

/* Copies the regions that are new, or if @all, every one that is in memory. */
void pt_kernel_update(struct pt_kernel *copy, struct kernel *kernel, bool all);
/* As kallsyms, modules and kcore. */
int pt_kernel_write(struct pt_kernel *copy, struct collect_client *client, pid_t vm_pid,
		    struct error *err);
void pt_kernel_release(struct pt_kernel *copy);

#endif
