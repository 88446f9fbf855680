// SPDX-License-Identifier: GPL-2.0
/* The names that a guest's JIT compilers leave for perf, in /tmp/perf-PID.map. */
#include "guest/process.h"
#include "symbols/perfmap.h"

#define LOOK_EVERY_NS 500000000ULL
#define SYMBOL_BYTES_MAX (96U << 20) /* of all processes */
#define PID_LEVEL_MAX 32

/* The process names the file after the pid that it has in its own namespace. */
static uint32_t innermost_pid(struct kernel *kernel, uint64_t task)
{
	uint64_t pid =
		read_field(kernel, read_field(kernel, task, TASK_GROUP_LEADER), TASK_THREAD_PID);
	uint64_t level = MIN(read_field(kernel, pid, PID_LEVEL), PID_LEVEL_MAX);

	return read_field(kernel,
			  pid + offset_of(kernel, PID_NUMBERS) + level * size_of(kernel, UPID_SELF),
			  UPID_NR);
}

static size_t bytes_held(struct processes *set)
{
	GHashTableIter iter;
	struct process *process;
	size_t bytes = 0;

	g_hash_table_iter_init(&iter, set->by_image);
	while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&process))
		bytes += symtab_bytes(&process->jit_symbols);
	return bytes;
}

void process_refresh_jit(struct processes *set, struct process *process)
{
	struct kernel *kernel = set->kernel;
	g_autofree char *path = NULL, *text = NULL;
	struct inode_id id;
	uint64_t inode;
	int64_t before;
	size_t len;

	if (set->now - process->jit_looked_at < LOOK_EVERY_NS || set->work_left <= 0 ||
	    !process_is_alive(set, process))
		return;
	process->jit_looked_at = set->now;
	before = guest_ram_work(kernel->space.ram);
	path = g_strdup_printf("/tmp/perf-%u.map", innermost_pid(kernel, process->task));
	inode = dentry_lookup(kernel, process->task,
			      (const char *[]){ "tmp", basename(path), NULL });
	set->work_left -= guest_ram_work(kernel->space.ram) - before;
	if (!inode || !inode_identify(kernel, inode, &id) ||
	    !memcmp(&id, &process->jit_file, sizeof(id)))
		return;
	text = mapped_files_read_text(&set->files, &id, path, &len);
	if (!text)
		return;
	symtab_release(&process->jit_symbols);
	perfmap_parse(&process->jit_symbols, text, len);
	if (bytes_held(set) > SYMBOL_BYTES_MAX)
		symtab_release(&process->jit_symbols);
	process->jit_file = id;
	process->version = ++set->versions;
}
