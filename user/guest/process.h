/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A Linux guest's processes and the code that they have mapped. Samples are read some time after
 * they were taken, so a mapping is given only if it must have been the same at the sample.
 */
#ifndef GUEST_PROCESS_H
#define GUEST_PROCESS_H

#include "guest/mapped_file.h"
#include "guest/task.h"
#include "guest/vmas.h"
#include "symbols/symtab.h"

struct code_map {
	struct vma vma;
	uint64_t offset; /* in the file, of the first byte */
	struct mapped_file *file; /* NULL for anonymous code, such as a JIT's */
	bool used; /* by a sample, so worth checking */
	uint64_t unsure_until; /* another file was here, until some time before this */
};

struct process {
	struct image_id id;
	uint64_t task; /* the address of one of its task_structs */
	uint64_t code_pages;
	uint64_t top_table;
	uint32_t version; /* changes with the maps, and is no other process's */
	GArray *maps; /* struct code_map, by address */
	GArray *read_only; /* struct vma: where its files are mapped unchanged */
	bool whole; /* no mapping was missed */
	bool gone;
	bool has_jit; /* samples have been in anonymous code */
	uint64_t read_at, checked_at, used_at, searched_in_vain_at;
	uint64_t changes, checks; /* the guest's count, and the good checks since it last moved */
	uint64_t unsure_until; /* the latest of its maps' */

	/* From its /tmp/perf-PID.map. */
	struct symtab jit_symbols;
	struct inode_id jit_file;
	uint64_t jit_looked_at;
};

struct processes {
	struct kernel *kernel;
	struct mapped_files files;
	GHashTable *by_image;
	GHashTable *by_program; /* the latest of those that were forked from one exec */
	struct process *last;
	uint32_t versions;
	uint64_t swept_at;
	int64_t work_left; /* until the next sweep, as guest_ram_work() counts; a mapping is 1 more */
	uint64_t now; /* when the memory now being read was first looked at */
};

void processes_init(struct processes *set, struct kernel *kernel, struct binaries *binaries,
		    uint32_t vm);
void processes_release(struct processes *set);

/* Call after guest_ram_refresh(). Frees the processes that have not been used for a while. */
void processes_set_time(struct processes *set, uint64_t now);

/* The process that @task was in, read from the guest if need be; NULL if it is too late. */
struct process *processes_find(struct processes *set, const struct guest_task *task);

/* Whether the process still has this image. */
bool process_is_alive(struct processes *set, struct process *process);

/* Reads through the process's own page tables. Nothing says that it is still there. */
void process_space(struct processes *set, const struct process *process, struct guest_space *space);

/* process_maps.c: reads its mappings again if they have @changed, or are found to have. */
void process_check_maps(struct processes *set, struct process *process, bool changed);
/* The mapping that held @addr at @time, or NULL. */
struct code_map *process_find_map(struct processes *set, struct process *process, uint64_t addr,
				  uint64_t time);

/* process_files.c: the binary behind @map, loaded if that is due; NULL for anonymous code. */
struct binary *process_binary(struct processes *set, struct process *process, struct code_map *map);

/* jit.c: reads its /tmp/perf-PID.map if that has changed, which gives it a new version. */
void process_refresh_jit(struct processes *set, struct process *process);

#endif
