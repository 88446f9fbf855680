// SPDX-License-Identifier: GPL-2.0
/* The list of mappings that kernels before 6.1 keep, with its layout from generated BTF. */
#include <bpf/btf.h>
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "guest/vmas.h"
#include "guest/x86.h"
#include "learn/flat.h"

#define BASE 0x10000

struct old_vma {
	uint64_t start, end, next, mm, flags, pgoff, file;
};

static struct {
	uint64_t mmap, exec_vm;
	struct old_vma vmas[3];
} memory;

#define VMA(i) (BASE + offsetof(typeof(memory), vmas[i]))

static bool describe(struct kernel_types *types)
{
	static const char *const members[] = { "vm_start", "vm_end",   "vm_next", "vm_mm",
					       "vm_flags", "vm_pgoff", "vm_file" };
	struct btf *btf = btf__new_empty();
	int word = btf__add_int(btf, "long", 8, 0), inner = btf__add_struct(btf, NULL, 16);
	const void *raw;
	uint32_t len;
	bool parsed;

	btf__add_field(btf, "mmap", word, 0, 0);
	btf__add_field(btf, "exec_vm", word, 64, 0);
	btf__add_struct(btf, "mm_struct", 16);
	btf__add_field(btf, NULL, inner, 0, 0);
	btf__add_struct(btf, "vm_area_struct", sizeof(struct old_vma));
	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		btf__add_field(btf, members[i], word, 64 * i, 0);
	raw = btf__raw_data(btf, &len);
	parsed = kernel_types_parse(types, raw, len);
	btf__free(btf);
	return parsed;
}

static bool read_list(uint64_t after_last, uint64_t code_pages, GArray *vmas)
{
	struct kernel kernel = { .arch = &guest_arch_x86_64, .page_shift = 12 };
	SCOPED(flat_ram) flat = {};

	memory.mmap = VMA(0);
	memory.exec_vm = code_pages;
	memory.vmas[0] = (struct old_vma){ 0x400000, 0x402000, VMA(1), BASE, VMA_EXEC, 3, 0x777 };
	memory.vmas[1] = (struct old_vma){ 0x600000, 0x700000, VMA(2), BASE, VMA_WRITE };
	memory.vmas[2] = (struct old_vma){ 0x7f0000, 0x7f1000, after_last, BASE, VMA_EXEC };
	flat_ram_init(&flat, &memory, BASE, sizeof(memory));
	guest_space_init(&kernel.space, &flat.ram, &(struct guestcc_paging){}, 8);
	return describe(&kernel.types) && vmas_read(&kernel, BASE, vmas);
}

TEST(the_list_gives_code_and_files_but_not_the_heap)
{
	g_autoptr(GArray) vmas = g_array_new(false, false, sizeof(struct vma));

	ASSERT_TRUE(read_list(0, 3, vmas));
	ASSERT_EQ(2, vmas->len);
	EXPECT_EQ(3, g_array_index(vmas, struct vma, 0).page_offset);
	EXPECT_EQ(0x777, g_array_index(vmas, struct vma, 0).file);
	EXPECT_EQ(0x7f0000, g_array_index(vmas, struct vma, 1).start);
}

TEST(a_list_that_loops_ends_and_gives_each_mapping_once)
{
	g_autoptr(GArray) vmas = g_array_new(false, false, sizeof(struct vma));

	EXPECT_FALSE(read_list(VMA(0), 3, vmas));
	EXPECT_EQ(2, vmas->len);
}

TEST(a_list_with_less_code_than_the_kernel_counts_is_not_whole)
{
	g_autoptr(GArray) vmas = g_array_new(false, false, sizeof(struct vma));

	EXPECT_FALSE(read_list(0, 4, vmas));
	EXPECT_EQ(2, vmas->len);
}

TEST_HARNESS_MAIN
