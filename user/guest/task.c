// SPDX-License-Identifier: GPL-2.0
#include "guest/task.h"

#define PROCESSES_MAX 100000

enum word {
	WORD_TID,
	WORD_PID,
	WORD_COMM,
	WORD_COMM_REST,
	WORD_EXEC_ID,
	WORD_MM,
	WORD_EXEC_VM, /* this and the rest are the mm's */
	WORD_START_STACK,
	WORD_END_CODE,
	WORD_CTX_ID,
	WORD_COUNT
};

static const enum field word_fields[WORD_COUNT] = {
	TASK_PID, TASK_TGID,  TASK_COMM,      TASK_COMM,   TASK_EXEC_ID,
	TASK_MM,  MM_EXEC_VM, MM_START_STACK, MM_END_CODE, MM_CTX_ID,
};

bool task_make_recipe(struct kernel *kernel)
{
	struct guestcc_recipe recipe = { .word_size = kernel->arch->word };

	for (enum word i = 0; i < WORD_COUNT && has_field(kernel, word_fields[i]); i++)
		recipe.fields[recipe.field_count++] = (struct guestcc_field){
			.offset = offset_of(kernel, word_fields[i]) + (i == WORD_COMM_REST ? 8 : 0),
			.base = i > WORD_MM ? WORD_MM + 1 : 0,
		};
	if (recipe.field_count < WORD_CTX_ID || !kernel->arch->find_current(kernel, &recipe))
		return false;
	kernel->recipe = recipe;
	return true;
}

void task_decode(const struct kernel *kernel, const struct guestcc_task *raw,
		 struct guest_task *task)
{
	uint64_t mask = kernel->arch->word == 8 ? UINT64_MAX : UINT32_MAX;
	const __u64 *words = raw->words;

	*task = (struct guest_task){ raw->gva, words[WORD_PID], words[WORD_TID] };
	memcpy(task->comm, &words[WORD_COMM], sizeof(task->comm) - 1);
	if (!(words[WORD_MM] & mask))
		return;
	task->code_pages = words[WORD_EXEC_VM] & mask;
	task->image = (struct image_id){
		.mm = words[WORD_MM] & mask,
		.serial = words[WORD_CTX_ID],
		.exec_id = (uint32_t)words[WORD_EXEC_ID],
		.start_stack = words[WORD_START_STACK] & mask,
		.end_code = words[WORD_END_CODE] & mask,
		.pid = (uint32_t)task->pid,
	};
}

bool task_read(struct kernel *kernel, uint64_t gva, struct guest_task *task)
{
	struct guestcc_task raw = { gva };
	uint64_t mm;

	guest_faulted(&kernel->space);
	mm = read_field(kernel, gva, TASK_MM);
	for (uint32_t i = 0; i < kernel->recipe.field_count; i++) {
		const struct guestcc_field *field = &kernel->recipe.fields[i];

		if (mm || !field->base)
			raw.words[i] = guest_uint(&kernel->space,
						  (field->base ? mm : gva) + field->offset, 8);
	}
	task_decode(kernel, &raw, task);
	return !guest_faulted(&kernel->space) && kernel->recipe.field_count;
}

uint64_t task_top_table(struct kernel *kernel, const struct guest_task *task)
{
	uint64_t gpa;

	return guest_translate(&kernel->space, read_field(kernel, task->image.mm, MM_PGD), &gpa) ?
		       gpa :
		       0;
}

struct list_walk task_walk(const struct kernel *kernel)
{
	return LIST_WALK(kernel->known[SYM_INIT_TASK] + offset_of(kernel, TASK_TASKS),
			 PROCESSES_MAX);
}

bool task_next(struct kernel *kernel, struct list_walk *walk, struct guest_task *task)
{
	uint64_t gva;

	while ((gva = kernel_list_next(kernel, walk, TASK_TASKS)))
		if (read_field(kernel, gva, TASK_MM) && task_read(kernel, gva, task) &&
		    task->image.mm)
			return true;
	return false;
}
