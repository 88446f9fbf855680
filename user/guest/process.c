// SPDX-License-Identifier: GPL-2.0
#include "guest/process.h"

#define KEEP_NS 5000000000ULL
#define WORK_MAX 500000 /* in KEEP_NS; then new processes wait */
#define HELD_MAX 500000 /* mappings, after a sweep */

static guint hash_image(gconstpointer id)
{
	return hash_bytes(id, sizeof(struct image_id));
}

static gboolean same_image(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, sizeof(struct image_id));
}

static guint hash_program(gconstpointer key)
{
	const struct image_id *id = key;

	return hash_bytes(&id->start_stack, sizeof(id->start_stack));
}

static gboolean same_program(gconstpointer a, gconstpointer b)
{
	const struct image_id *left = a, *right = b;

	return left->exec_id == right->exec_id && left->start_stack == right->start_stack &&
	       left->end_code == right->end_code;
}

static void process_free(gpointer data)
{
	struct process *process = data;

	g_array_unref(process->maps);
	g_array_unref(process->read_only);
	symtab_release(&process->jit_symbols);
	g_free(process);
}

void processes_init(struct processes *set, struct kernel *kernel, struct binaries *binaries,
		    uint32_t vm)
{
	*set = (struct processes){
		.kernel = kernel,
		.work_left = WORK_MAX,
		.by_image = g_hash_table_new_full(hash_image, same_image, NULL, process_free),
		.by_program = g_hash_table_new(hash_program, same_program),
	};
	mapped_files_init(&set->files, kernel, binaries, vm);
}

void processes_release(struct processes *set)
{
	g_clear_pointer(&set->by_program, g_hash_table_unref);
	g_clear_pointer(&set->by_image, g_hash_table_unref);
	mapped_files_release(&set->files);
}

static gboolean is_stale(gpointer key, gpointer value, gpointer data)
{
	const struct processes *set = data;

	return ((struct process *)value)->used_at + KEEP_NS < set->now;
}

static size_t maps_held(struct processes *set)
{
	GHashTableIter iter;
	struct process *process;
	size_t count = 0;

	g_hash_table_iter_init(&iter, set->by_image);
	while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&process))
		count += process->maps->len + process->read_only->len;
	return count;
}

/* It is read again as it is needed. */
static void forget_all(struct processes *set)
{
	g_hash_table_remove_all(set->by_program);
	g_hash_table_remove_all(set->by_image);
	mapped_files_empty(&set->files);
}

void processes_set_time(struct processes *set, uint64_t now)
{
	set->now = now;
	set->last = NULL;
	if (mapped_files_are_full(&set->files))
		forget_all(set);
	if (now - set->swept_at < KEEP_NS)
		return;
	set->swept_at = now;
	set->work_left = WORK_MAX;
	g_hash_table_foreach_remove(set->by_program, is_stale, set);
	g_hash_table_foreach_remove(set->by_image, is_stale, set);
	if (maps_held(set) > HELD_MAX)
		forget_all(set);
}

/* The mm is asked, not the task: the thread that we know may be the first of many to exit. */
bool process_is_alive(struct processes *set, struct process *process)
{
	struct kernel *kernel = set->kernel;
	const struct image_id *id = &process->id;

	guest_faulted(&kernel->space);
	process->gone = process->gone || !(uint32_t)read_field(kernel, id->mm, MM_USERS) ||
			read_field(kernel, id->mm, MM_START_STACK) != id->start_stack ||
			read_field(kernel, id->mm, MM_END_CODE) != id->end_code ||
			(has_field(kernel, MM_CTX_ID) &&
			 read_field(kernel, id->mm, MM_CTX_ID) != id->serial) ||
			guest_faulted(&kernel->space);
	return !process->gone;
}

static struct process *add_process(struct processes *set, const struct guest_task *task)
{
	struct process *process = g_new(struct process, 1);

	*process = (struct process){
		.id = task->image,
		.top_table = task_top_table(set->kernel, task),
		.maps = g_array_new(false, false, sizeof(struct code_map)),
		.read_only = g_array_new(false, false, sizeof(struct vma)),
	};
	g_hash_table_insert(set->by_image, &process->id, process);
	return process;
}

/* One that went before it could be read has the code of its parent, if it mapped no more. */
static struct process *find_relative(struct processes *set, const struct guest_task *task)
{
	struct process *relative = g_hash_table_lookup(set->by_program, &task->image);

	return relative && relative->code_pages == task->code_pages ? relative : NULL;
}

struct process *processes_find(struct processes *set, const struct guest_task *task)
{
	struct process *process = set->last;
	bool changed;

	if (!process || !same_image(&process->id, &task->image))
		process =
			g_hash_table_lookup(set->by_image, &task->image) ?: add_process(set, task);
	changed = process->code_pages != task->code_pages;
	if (!process->gone && (changed || process->checked_at != set->now)) {
		process_check_maps(set, process, changed);
		if (process->version && !process->gone)
			g_hash_table_replace(set->by_program, &process->id, process);
	}
	process->task = task->gva;
	process->code_pages = task->code_pages;
	process->used_at = set->now;
	set->last = process;
	return process->version ? process : find_relative(set, task);
}

void process_space(struct processes *set, const struct process *process, struct guest_space *space)
{
	struct guestcc_paging paging;

	set->kernel->arch->process_paging(set->kernel, process->top_table, &paging);
	guest_space_init(space, set->kernel->space.ram, &paging, set->kernel->arch->word);
}
