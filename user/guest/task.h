/* SPDX-License-Identifier: GPL-2.0 */
/* Who runs in a Linux guest: the recipe by which the module reads it, and what that gives. */
#ifndef GUEST_TASK_H
#define GUEST_TASK_H

#include "guest/kernel.h"

/* One program's image in one process. It changes at fork and exec, and is not reused. */
struct image_id {
	uint64_t mm;
	uint64_t serial; /* of the mm, where the architecture counts them */
	uint64_t exec_id, start_stack, end_code; /* a fork keeps these */
	uint64_t pid;
};

struct guest_task {
	uint64_t gva;
	int32_t pid, tid;
	char comm[17];
	struct image_id image; /* zero for a kernel thread, or one that has let go of its memory */
	uint64_t code_pages; /* changes when code is mapped or unmapped */
};

/* Fills @kernel->recipe, or returns false. */
bool task_make_recipe(struct kernel *kernel);

void task_decode(const struct kernel *kernel, const struct guestcc_task *raw,
		 struct guest_task *task);

/* Follows the recipe from the task_struct at @gva, as it is now. */
bool task_read(struct kernel *kernel, uint64_t gva, struct guest_task *task);

/* The physical address of the top page table of @task, which has an image; or 0. */
uint64_t task_top_table(struct kernel *kernel, const struct guest_task *task);

/* Steps @walk, which starts as task_walk(), to the next process that has an image. */
struct list_walk task_walk(const struct kernel *kernel);
bool task_next(struct kernel *kernel, struct list_walk *walk, struct guest_task *task);

#endif
