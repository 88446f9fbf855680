// SPDX-License-Identifier: GPL-2.0
/*
 * The walks over a guest kernel's structures. Each two bytes of the input become a word of its
 * memory, which repeats up to RAM_SIZE, so that most words are pointers to something.
 */
#include "base/cursor.h"
#include "base/scoped.h"
#include "files/no_files.h"
#include "fuzz/sound_rows.h"
#include "guest/arm64.h"
#include "guest/process.h"
#include "guest/x86.h"
#include "learn/toy.h"

#define RAM_SIZE 0x8000
#define SECOND 1000000000ULL

static uint8_t memory[RAM_SIZE];

static void fill_memory(struct cursor input)
{
	size_t len = 0;

	for (; cursor_left(&input) >= 2 && len < RAM_SIZE; len += 8) {
		int64_t value = (int16_t)cursor_le16(&input);

		memcpy(memory + len, &value, 8);
	}
	for (; len < RAM_SIZE; len *= 2)
		memcpy(memory + len, memory, MIN(len, RAM_SIZE - len));
}

static void vary_kernel(struct kernel *kernel, uint8_t options)
{
	static const enum known_symbol used[] = { SYM_MODULES,	    SYM_BPF_KALLSYMS,
						  SYM_INIT_TASK,    SYM_GDT_PAGE,
						  SYM_CURRENT_TASK, SYM_ENTRY_TASK,
						  SYM_VMEMMAP_BASE, SYM_MEM_MAP };
	struct member *fields = kernel->types.fields;

	for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
		kernel->known[used[i]] = 8 + 8 * i;
	fields[MAPLE_RANGE_SLOTS] = fields[MAPLE_ARANGE_SLOTS] = (struct member){ 32, 32, true };
	fields[XA_NODE_SLOTS].size = 64;
	fields[MM_MAPLE_ROOT].found = options & 4;
	fields[MOD_TYPETAB].found = options & 8;
	fields[MM_LOCK_SEQ].found = options & 16;
	kernel->has_tables = true;
	kernel->table_format = 3;
	task_make_recipe(kernel);
}

static void walk_regions(struct kernel *kernel)
{
	g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func((GDestroyNotify)region_free);
	bool broken;

	regions_refresh(kernel, gone, &broken);
	for (guint i = 0; i < kernel->regions->len; i++)
		expect_sound_rows(&((struct region *)kernel->regions->pdata[i])->rows);
}

static void walk_process(struct processes *set, const struct guest_task *task)
{
	struct process *process = processes_find(set, task);

	for (uint64_t addr = 0; process && addr < RAM_SIZE; addr += 1000) {
		struct code_map *map = process_find_map(set, process, addr, set->now);

		if (map && (addr < map->vma.start || addr >= map->vma.end))
			abort();
		if (map)
			process_binary(set, process, map);
	}
	if (process)
		process_refresh_jit(set, process);
}

/* A process that agrees with its mm, which chance would hardly give. */
static struct guest_task task_at(struct kernel *kernel, uint64_t gva)
{
	struct guest_task task;

	task_read(kernel, gva, &task);
	task.image.mm = gva;
	task.image.start_stack = read_field(kernel, gva, MM_START_STACK);
	task.image.end_code = read_field(kernel, gva, MM_END_CODE);
	task.image.serial = read_field(kernel, gva, MM_CTX_ID);
	return task;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct guest_arch *const arches[] = { &guest_arch_x86_64, &guest_arch_i386,
							   &guest_arch_arm64, &guest_arch_x86_64 };
	struct cursor input = { data, size };
	uint8_t options = cursor_u8(&input), start = cursor_u8(&input);
	uint16_t changed_at = cursor_le16(&input), change = cursor_le16(&input);
	uint8_t page[GUESTCC_PAGE_SIZE];
	SCOPED(flat_ram) flat = {};
	SCOPED(kernel) kernel = {};
	struct binaries *binaries;
	struct guest_task task;
	struct processes set;
	struct inode_id id;

	if (cursor_left(&input) < 2)
		return 0;
	fill_memory(input);
	flat_ram_init(&flat, memory, 0, RAM_SIZE);
	toy_init(&kernel, arches[options & 3], &flat.ram);
	vary_kernel(&kernel, options);
	for (struct list_walk walk = task_walk(&kernel); task_next(&kernel, &walk, &task);)
		task_top_table(&kernel, &task);
	dentry_lookup(&kernel, start * 8UL, (const char *[]){ "t", "p", NULL });
	if (inode_identify(&kernel, start * 8UL, &id))
		inode_read_page(&kernel, &id, options / 32UL * GUESTCC_PAGE_SIZE, page);

	binaries = binaries_new(no_files(), NULL, false);
	processes_init(&set, &kernel, binaries, 0);
	task = task_at(&kernel, start * 8UL);
	/* The guest changes a word between two looks. */
	for (int look = 1; look <= 2; look++) {
		guest_ram_refresh(&flat.ram);
		processes_set_time(&set, look * SECOND);
		walk_regions(&kernel);
		walk_process(&set, &task);
		memcpy(memory + changed_at * 8 % RAM_SIZE, &change, sizeof(change));
	}
	processes_release(&set);
	binaries_free(binaries);
	return 0;
}
