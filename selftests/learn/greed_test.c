// SPDX-License-Identifier: GPL-2.0
/* Kernels whose lists and symbols each keep to their limit, and multiply to far more. */
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "files/no_files.h"
#include "guest/process.h"
#include "guest/x86.h"
#include "learn/toy.h"

#define MIB (1UL << 20)
#define RAM_SIZE (32 * MIB)
#define SECOND 1000000000ULL

/* Where things are. */
#define LIST 8
#define MM 0x1000
#define DENTRIES 0x2000 /* a folder 15 deep, each in the one before */
#define NAME 0x3000
#define VMAS MIB
#define FILES (16 * MIB)
#define VMA(i) (VMAS + 64 * (i))
#define CODE(i) (MIB + 4096 * (i))

FIXTURE(greedy)
{
	struct flat_ram flat;
	struct kernel kernel;
	struct binaries *binaries;
	struct processes processes;
};

FIXTURE_SETUP(greedy)
{
	flat_ram_init(&self->flat, g_malloc0(RAM_SIZE), 0, RAM_SIZE);
	toy_init(&self->kernel, &guest_arch_x86_64, &self->flat.ram);
	self->kernel.types.fields[MM_MAPLE_ROOT].found = false;
	self->binaries = binaries_new(no_files(), NULL, true);
	processes_init(&self->processes, &self->kernel, self->binaries, 0);
	processes_set_time(&self->processes, 5 * SECOND);
}

FIXTURE_TEARDOWN(greedy)
{
	processes_release(&self->processes);
	binaries_free(self->binaries);
	kernel_release(&self->kernel);
	flat_ram_release(&self->flat);
	g_free(self->flat.bytes);
}

typedef FIXTURE_DATA(greedy) greedy;

static void put(greedy *self, uint64_t gva, uint64_t value)
{
	memcpy(self->flat.bytes + gva, &value, sizeof(value));
}

static void set(greedy *self, uint64_t gva, enum field field, uint64_t value)
{
	put(self, gva + offset_of(&self->kernel, field), value);
}

TEST_F(greedy, programs_that_cannot_be_kept_are_not_all_read)
{
	uint64_t link = self->kernel.known[SYM_BPF_KALLSYMS] = LIST;

	/* All but the first run off the end of RAM at their middle. */
	for (uint64_t ksym = 64; ksym < 64 * 5000UL; ksym += 64) {
		set(self, ksym, BPF_KSYM_START, RAM_SIZE - MIB);
		set(self, ksym, BPF_KSYM_END, RAM_SIZE + MIB);
		put(self, link, ksym + offset_of(&self->kernel, BPF_KSYM_LIST));
		link = ksym + offset_of(&self->kernel, BPF_KSYM_LIST);
	}
	set(self, 64, BPF_KSYM_END, RAM_SIZE - MIB + 100);
	bpf_add_regions(&self->kernel);
	EXPECT_EQ(1, self->kernel.regions->len);
	EXPECT_LT(self->flat.ram.pages_read, 256 * MIB / GUESTCC_PAGE_SIZE);
}

TEST_F(greedy, a_module_whose_names_would_fill_the_memory_is_left_out)
{
	const uint64_t module = 1024, table = 2048, name = 4096, symbols = MIB, text = 15 * MIB;

	self->kernel.known[SYM_MODULES] = LIST;
	put(self, LIST, module + offset_of(&self->kernel, MODULE_LIST));
	set(self, module, MODULE_TEXT, text);
	set(self, module, MODULE_TEXT_SIZE, MIB);
	set(self, module, MODULE_KALLSYMS, table);
	set(self, table, MOD_SYMTAB, symbols);
	set(self, table, MOD_STRTAB, name);
	memset(self->flat.bytes + name, 'x', 500);
	for (uint64_t i = 0; i < 500000; i++)
		put(self, symbols + i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value),
		    text + i);

	set(self, table, MOD_SYMTAB_COUNT, 500000);
	modules_add_regions(&self->kernel);
	ASSERT_EQ(0, self->kernel.regions->len);

	set(self, table, MOD_SYMTAB_COUNT, 20000);
	guest_ram_refresh(&self->flat.ram);
	modules_add_regions(&self->kernel);
	EXPECT_EQ(1, self->kernel.regions->len);
}

TEST_F(greedy, aliases_of_a_stub_do_not_multiply_its_callers)
{
	g_autoptr(GArray) patches = g_array_new(false, false, sizeof(struct patch));

	/* call error_entry; mov %rax, %rsp */
	for (uint64_t at = MIB; at < 2 * MIB; at += 8)
		put(self, at,
		    X86_CALL | (uint64_t)(uint32_t)(MIB - at - 5) << 8 | 0xc48948ULL << 40);
	for (int i = 0; i < 100; i++)
		toy_add_function(&self->kernel, MIB, "error_entry");
	toy_set_text(&self->kernel, MIB, 2 * MIB);
	self->kernel.has_tables = true;
	x86_patch_stubs(&self->kernel, regions_find(&self->kernel, MIB), patches);
	EXPECT_GT(patches->len, 1000);
	EXPECT_LT(patches->len * sizeof(struct patch), 16 * MIB);
	EXPECT_LT(self->flat.ram.pages_read, 16 * MIB / GUESTCC_PAGE_SIZE);
}

/* Each maps a file of its own, whose path has 3,765 bytes; or none if there are no @files. */
static void map_code(greedy *self, uint64_t count, uint64_t files)
{
	memset(self->flat.bytes + NAME, 'x', 250);
	for (uint64_t i = 0; i <= 15; i++) {
		set(self, DENTRIES + 64 * i, DENTRY_PARENT, DENTRIES + 64 * (i ? i - 1 : 0));
		set(self, DENTRIES + 64 * i, DENTRY_NAME, NAME);
	}
	set(self, MM, MM_USERS, 1);
	set(self, MM, MM_MMAP, VMA(0));
	for (uint64_t i = 0; i < count; i++) {
		uint64_t file = files + 128 * i;

		set(self, VMA(i), VMA_START, CODE(i));
		set(self, VMA(i), VMA_END, CODE(i + 1));
		set(self, VMA(i), VMA_NEXT, i + 1 < count ? VMA(i + 1) : 0);
		set(self, VMA(i), VMA_MM, MM);
		set(self, VMA(i), VMA_FLAGS, VMA_EXEC);
		if (files) {
			set(self, VMA(i), VMA_FILE, file);
			set(self, file, FILE_DENTRY, DENTRIES + 64 * 15);
			set(self, file, FILE_INODE, file + 32);
		}
	}
}

static struct process *find(greedy *self, uint32_t pid)
{
	return processes_find(&self->processes,
			      &(struct guest_task){ .image = { MM, .pid = pid } });
}

TEST_F(greedy, paths_take_bounded_memory)
{
	map_code(self, 60000, FILES);
	ASSERT_NE(NULL, find(self, 1));
	EXPECT_GT(find(self, 1)->maps->len, 1000);
	EXPECT_LT(find(self, 1)->maps->len * 2 * 3765UL, 32 * MIB);
}

TEST_F(greedy, folders_that_loop_take_bounded_work)
{
	map_code(self, 100000, FILES);
	set(self, DENTRIES, DENTRY_PARENT, DENTRIES + 64);
	put(self, NAME, 0);
	for (uint32_t pid = 1; pid < 5; pid++)
		find(self, pid);
	EXPECT_LT(guest_ram_work(&self->flat.ram), 600000);
}

TEST_F(greedy, processes_that_stay_busy_do_not_pile_up_mappings)
{
	map_code(self, 60000, 0);
	for (uint32_t round = 1; round <= 6; round++) {
		size_t held = 0;

		processes_set_time(&self->processes, 5 * SECOND * round);
		for (uint32_t pid = 1; pid <= 6 * round; pid++) {
			const struct process *process = find(self, pid);

			/* One that waits to be read has a relative's. */
			held += process && process->id.pid == pid ? process->maps->len : 0;
		}
		EXPECT_GT(held, 0);
		EXPECT_LT(held, 1100000);
	}
}

TEST_F(greedy, with_no_work_left_a_mapping_that_changed_gives_no_name)
{
	struct process *process;

	map_code(self, 2, FILES);
	process = find(self, 1);
	ASSERT_NE(NULL, process_find_map(&self->processes, process, CODE(0), 5 * SECOND));
	set(self, VMA(0), VMA_FILE, FILES + 128);
	guest_ram_refresh(&self->flat.ram);
	processes_set_time(&self->processes, 6 * SECOND);
	self->processes.work_left = 0;
	ASSERT_EQ(process, find(self, 1));
	EXPECT_EQ(NULL, process_find_map(&self->processes, process, CODE(0), 6 * SECOND));
	EXPECT_NE(NULL, process_find_map(&self->processes, process, CODE(1), 6 * SECOND));
}

static void add_child(greedy *self, uint64_t parent, uint64_t child, const char *name,
		      uint64_t inode)
{
	set(self, parent, DENTRY_CHILDREN, child + offset_of(&self->kernel, DENTRY_SIBLING));
	set(self, child, DENTRY_NAME, child + 128);
	set(self, child, DENTRY_INODE, inode);
	strcpy((char *)self->flat.bytes + child + 128, name);
}

TEST_F(greedy, processes_that_share_a_large_perf_map_do_not_each_keep_it)
{
	const uint64_t task = 0x4000, fs = 0x4100, mount = 0x4200, root = 0x4300, tmp = 0x4400,
		       file = 0x4500, inode = 0x4600, mapping = 0x4700, node = 0x4800;
	const uint64_t text = 16 * MIB, len = 12 * MIB, folio = text / GUESTCC_PAGE_SIZE * 8;
	size_t bytes = 0;

	map_code(self, 1, 0);
	set(self, task, TASK_FS, fs);
	set(self, fs, FS_ROOT_MNT, mount);
	set(self, fs, FS_ROOT_DENTRY, root);
	add_child(self, root, tmp, "tmp", inode);
	add_child(self, tmp, file, "perf-0.map", inode);
	set(self, inode, INODE_SIZE, len);
	set(self, inode, INODE_MAPPING, mapping);
	set(self, mapping, MAPPING_HEAD, node + 2);
	set(self, node, XA_NODE_SHIFT, 20);
	set(self, node, XA_NODE_SLOTS, folio);
	set(self, folio, PAGE_MAPPING, mapping);
	set(self, folio, PAGE_FLAGS, 1);
	self->kernel.known[SYM_VMEMMAP_BASE] = LIST;
	for (uint64_t at = 0; at < len; at += 256)
		sprintf((char *)self->flat.bytes + text + at, "%08lx 1 %0244lu\n", at, at);

	for (uint32_t pid = 1; pid <= 12; pid++) {
		struct process *process = find(self, pid);

		process->task = task;
		process_refresh_jit(&self->processes, process);
		bytes += symtab_bytes(&process->jit_symbols);
	}
	EXPECT_GT(bytes, 4 * len);
	EXPECT_LE(bytes, 96 * MIB);
}

TEST_HARNESS_MAIN
