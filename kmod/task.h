/* SPDX-License-Identifier: GPL-2.0 */
/* Reads who runs in a guest, by the plan's recipe. Context: hard IRQ. */
#ifndef GUESTCC_TASK_H
#define GUESTCC_TASK_H

#include <uapi/guestcc.h>

#include "unwind/paging.h"

/* The task that one CPU read last. The next sample is mostly of the same, and only compares. */
struct guestcc_task_reader {
	struct guestcc_task task;
	u32 plan; /* 0 unless the rest says where all of @task was found */
	u64 epoch, tables; /* as in struct virtual_memory */
	const u8 __user *found_at[GUESTCC_TASK_WORDS]; /* NULL for a word behind a null pointer */
};

/* Fills @reader->task with the one at @gva. @virt uses shortcuts. */
bool guestcc_task_read(struct guestcc_task_reader *reader, const struct guestcc_plan *plan,
		       struct virtual_memory *virt, u64 gva);

#endif
