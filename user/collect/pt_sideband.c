// SPDX-License-Identifier: GPL-2.0
#include "collect/pt_sideband.h"

#include "collect/account.h"
#include "collect/pt_folder.h"
#include "collect/worker.h"
#include "perfdata/sideband.h"

#define LONG_AGO 1 /* the first time that is one */
#define EVENT_ID 1
#define PTI_USER_TABLE 0x1000 /* follows the kernel's */
#define TABLE_MASK 0x000ffffffffff000ULL /* of CR3 */
#define REGIONS_EVERY_NS 1000000000

struct told_map {
	uint64_t start, end, offset;
	const struct pt_program *program;
};

/* A process as the sideband has it so far. */
struct told_process {
	struct image_id image;
	uint64_t table;
	uint32_t version; /* of its struct process */
	char comm[17];
	uint32_t look; /* the last that showed it */
	GArray *maps; /* struct told_map, by address */
};

#ifdef __x86_64__
static uint64_t host_tsc(void)
{
	uint32_t low, high;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
	return (uint64_t)high << 32 | low;
}
#else
#define host_tsc() 0
#endif

/* A CPU that cannot scale has a ratio without a fraction; AMD's has 32 bits of it, Intel's 48. */
static uint64_t sideband_ratio(uint64_t ratio)
{
	if (ratio <= 1)
		return SIDEBAND_RATIO_ONE;
	return ratio >> 40 ? ratio : ratio << 16; /* AMD's whole part has eight bits */
}

static void process_free(void *data)
{
	struct told_process *process = data;

	g_array_unref(process->maps);
	g_free(process);
}

static struct perf_stamp stamp(uint64_t time, int32_t pid)
{
	return (struct perf_stamp){ time, EVENT_ID, pid, pid, 0 };
}

static void put(struct pt_sideband *side, struct perf_stamp at, uint32_t type, uint16_t misc,
		const void *body, size_t len, const char *text)
{
	perf_writer_record(&side->writer, type, misc, body, len, text, side->event, &at);
}

int pt_sideband_open(struct pt_sideband *side, struct collected_vm *vm,
		     struct collect_client *client, int list_fd, uint32_t *last_number,
		     struct error *err)
{
	const struct perf_event_attr attr = {
		PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.task = 1,
		.context_switch = 1,
	};
	int fd = collect_ask(client, PT_QUESTION(PT_SIDEBAND, vm->vmm.pid), err);

	if (fd < 0)
		return fd;
	*side = (struct pt_sideband){
		vm,
		.file = fdopen(fd, "w"),
		.looked_at = LONG_AGO,
		.processes = g_hash_table_new_full(NULL, NULL, NULL, process_free),
		.tables = g_hash_table_new(g_int64_hash, g_int64_equal),
		.vcpus = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	pt_programs_init(&side->programs, client, list_fd, last_number);
	side->event = perf_writer_add_event(&side->writer, &attr, SIDEBAND_EVENT,
					    &(uint64_t){ EVENT_ID }, 1);
	perf_writer_start(&side->writer, side->file);
	return 0;
}

static void look_at_vcpus(struct pt_sideband *side, uint64_t now)
{

	const struct account *account;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, side->vm->session->accounts);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&account)) {
		const struct guestcc_vcpu *vcpu = &account->latest;
		struct sideband_vcpu record = { vcpu->who.vcpu, vcpu->who.tid, vcpu->tsc_offset,
						sideband_ratio(vcpu->tsc_ratio) };
		const struct sideband_vcpu *told =
			g_hash_table_lookup(side->vcpus, GINT_TO_POINTER(record.tid));

		if (account->vm != side->vm || (told && !memcmp(told, &record, sizeof(record))))
			continue;
		put(side, stamp(now, -1), SIDEBAND_RECORD_VCPU, 0, &record, sizeof(record), NULL);
		g_hash_table_insert(side->vcpus, GINT_TO_POINTER(record.tid),
				    g_memdup2(&record, sizeof(record)));
	}
}

static void bind_table(struct pt_sideband *side, uint64_t time, uint64_t table, int32_t pid)
{
	struct sideband_space record = { table, pid };

	put(side, stamp(time, pid), SIDEBAND_RECORD_SPACE, 0, &record, sizeof(record), NULL);
	record.cr3 |= PTI_USER_TABLE;
	if (side->has_pti)
		put(side, stamp(time, pid), SIDEBAND_RECORD_SPACE, 0, &record, sizeof(record),
		    NULL);
}

static void end_process(struct pt_sideband *side, struct told_process *process, uint64_t time)
{
	bind_table(side, time, process->table, -1);
	g_hash_table_remove(side->tables, &process->table);
	g_hash_table_remove(side->processes, GINT_TO_POINTER(process->image.pid));
}

/* Returns it, and sets @since to the time from which it counts. */
static struct told_process *begin_process(struct pt_sideband *side, const struct guest_task *task,
					  uint64_t table, uint64_t *since)
{
	struct told_process *old = g_hash_table_lookup(side->processes, GINT_TO_POINTER(task->pid));
	struct told_process *process = g_new(struct told_process, 1);
	const uint32_t fork[] = { task->pid, 0, task->pid, 0, 0, 0 };

	if (old)
		end_process(side, old, side->looked_at);
	old = g_hash_table_lookup(side->tables, &table);
	if (old) {
		end_process(side, old, side->looked_at);
		*since = host_tsc();
	}
	*process =
		(struct told_process){ task->image, table,
				       .maps = g_array_new(false, false, sizeof(struct told_map)) };
	g_hash_table_insert(side->processes, GINT_TO_POINTER(task->pid), process);
	g_hash_table_insert(side->tables, &process->table, process);
	put(side, stamp(*since, task->pid), PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, fork,
	    sizeof(fork), NULL);
	bind_table(side, *since, table, task->pid);
	return process;
}

static void tell_map(struct pt_sideband *side, struct perf_stamp at, const struct told_map *map)
{
	perf_writer_mmap(&side->writer, PERF_RECORD_MISC_USER, map->start, map->end - map->start,
			 map->offset, map->program ? map->program->path : "//anon", side->event,
			 &at);
}

/* What has taken another mapping's place counts only from now, and nothing does until then. */
static void tell_maps(struct pt_sideband *side, struct told_process *told, const GArray *maps,
		      uint64_t since)
{
	g_autoptr(GArray) before = told->maps;
	const struct told_map *old = (void *)before->data, *end = old + before->len;

	told->maps = g_array_new(false, false, sizeof(struct told_map));
	for (unsigned int i = 0; i < maps->len; i++) {
		const struct code_map *code = &g_array_index(maps, struct code_map, i);
		struct told_map map = {
			code->vma.start, code->vma.end, code->offset,
			code->file ? pt_programs_add(&side->programs, side->vm, code->file) : NULL
		};
		bool replaces;

		g_array_append_val(told->maps, map);
		while (old < end && old->end <= map.start)
			old++;
		if (old < end && !memcmp(old, &map, sizeof(map)))
			continue;
		replaces = old < end && old->start < map.end && old->program != map.program;
		if (replaces)
			tell_map(side, stamp(since, told->image.pid),
				 &(struct told_map){ map.start, map.end });
		tell_map(side, stamp(replaces ? host_tsc() : since, told->image.pid), &map);
	}
}

/* The child of a vfork() runs in its parent's address space, and counts as the parent. */
static bool is_borrowed(const struct pt_sideband *side, const struct guest_task *task,
			uint64_t table)
{
	const struct told_process *owner = g_hash_table_lookup(side->tables, &table);

	return owner && owner->look == side->looks && owner->image.mm == task->image.mm &&
	       owner->image.serial == task->image.serial;
}

static void note_task(struct pt_sideband *side, const struct guest_task *task, uint64_t table)
{
	struct told_process *told =
		g_hash_table_lookup(side->processes, GINT_TO_POINTER(task->pid));
	uint64_t since = side->looked_at;
	const struct process *process;

	if (!told || memcmp(&told->image, &task->image, sizeof(task->image))) {
		table = table ?: task_top_table(side->vm->kernel, task);
		if (!table || is_borrowed(side, task, table))
			return;
		told = begin_process(side, task, table, &since);
	}
	told->look = side->looks;
	if ((task->tid == task->pid || !*told->comm) && strcmp(told->comm, task->comm)) {
		memcpy(told->comm, task->comm, sizeof(told->comm));
		put(side, stamp(since, task->pid), PERF_RECORD_COMM, 0,
		    (int32_t[]){ task->pid, task->pid }, 8, task->comm);
	}
	process = processes_find(&side->vm->processes, task);
	if (process && process->version != told->version) {
		told->version = process->version;
		tell_maps(side, told, process->maps, since);
	}
}

void pt_sideband_sample(struct pt_sideband *side, const struct guestcc_sample *raw)
{
	const struct guestcc_task *sampled = sample_parts(raw).task;
	struct kernel *kernel = vm_kernel_of_plan(side->vm, raw->plan);
	struct guest_task task;

	if (!sampled || !kernel || side->boots != side->vm->boots || raw->time < side->looked_ns ||
	    raw->header.misc != PERF_RECORD_MISC_GUEST_USER)
		return;
	task_decode(kernel, sampled, &task);
	if (task.image.mm && !g_hash_table_contains(side->processes, GINT_TO_POINTER(task.pid)))
		note_task(side, &task,
			  raw->root & TABLE_MASK & ~(side->has_pti ? PTI_USER_TABLE : 0));
}

static void end_unseen(struct pt_sideband *side, uint64_t time)
{
	g_autoptr(GList) all = g_hash_table_get_values(side->processes);

	for (const GList *link = all; link; link = link->next)
		if (((struct told_process *)link->data)->look != side->looks)
			end_process(side, link->data, time);
}

static void tell_kernel(struct pt_sideband *side, struct kernel *kernel)
{
	uint64_t text = kernel->known[SYM_STEXT], table;
	const uint64_t map[] = { UINT32_MAX, text, kernel->known[SYM_ETEXT] - text, text };

	if (side->boots)
		notice(&side->vm->notices,
		       "it has rebooted, so only the trace from here on can be decoded");
	side->boots = side->vm->boots;
	end_unseen(side, side->looked_at);
	pt_kernel_release(&side->kernel);
	side->regions_at = 0;
	side->has_pti = symtab_address_of(&kernel->symbols, "__pti_set_user_pgtbl", &table);
	put(side, stamp(0, -1), PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, map, sizeof(map),
	    "[kernel.kallsyms]_stext");
	if (guest_translate(&kernel->space,
			    kernel->known[SYM_INIT_TOP_PGT] ?: kernel->known[SYM_SWAPPER_PG_DIR],
			    &table))
		bind_table(side, side->looked_at, table, 0);
}

void pt_sideband_look(struct pt_sideband *side)
{
	struct collected_vm *vm = side->vm;
	uint64_t now = host_tsc(), now_ns = worker_clock();
	struct guest_task task;
	struct list_walk walk;

	look_at_vcpus(side, now);
	vm_set_time(vm, now_ns);
	if (vm->kernel && now_ns - side->regions_at > REGIONS_EVERY_NS)
		vm_refresh_regions(vm);
	if (!vm->kernel || !kernel_canaries_hold(vm->kernel, vm->kernel->canaries))
		return;
	side->looks++;
	if (side->boots != vm->boots)
		tell_kernel(side, vm->kernel);
	if (now_ns - side->regions_at > REGIONS_EVERY_NS) {
		pt_kernel_update(&side->kernel, vm->kernel, false);
		side->regions_at = now_ns;
	}
	for (walk = task_walk(vm->kernel); task_next(vm->kernel, &walk, &task);)
		note_task(side, &task, 0);
	if (!walk.broken)
		end_unseen(side, now);
	side->looked_at = now;
	side->looked_ns = now_ns;
}

static void list_build_ids(struct pt_sideband *side)
{
	const struct pt_program *program;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, side->programs.by_inode);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&program))
		if (program->file.file.build_id.len)
			perf_writer_build_id(&side->writer,
					     &(struct perf_build_id){ program->path,
								      program->file.file.build_id,
								      -1, PERF_RECORD_MISC_USER });
}

int pt_sideband_close(struct pt_sideband *side, struct error *err)
{
	struct collected_vm *vm = side->vm;
	uint32_t looks = side->looks;
	int ret;

	pt_sideband_look(side);
	if (side->looks != looks)
		pt_kernel_update(&side->kernel, vm->kernel, true);
	if (!side->boots)
		notice(&vm->notices,
		       "no Linux kernel was found in it, so its part of the trace cannot be decoded");
	else if (!side->programs.bytes)
		notice(&vm->notices,
		       "its processes could not be read, so only its kernel's part of the trace can be decoded");
	pt_programs_complete(&side->programs, vm);
	list_build_ids(side);
	ret = pt_kernel_write(&side->kernel, side->programs.client, vm->vmm.pid, err) ?:
		      perf_writer_finish(&side->writer, "the sideband", err);
	fclose(side->file);
	perf_writer_release(&side->writer);
	pt_programs_release(&side->programs);
	pt_kernel_release(&side->kernel);
	g_hash_table_unref(side->tables);
	g_hash_table_unref(side->processes);
	g_hash_table_unref(side->vcpus);
	return ret;
}
