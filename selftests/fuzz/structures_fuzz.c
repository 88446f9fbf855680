// SPDX-License-Identifier: GPL-2.0
/*
 * The walks over a guest kernel's structures. The input is its memory, from address 0, so that
 * any small number is a pointer; each structure's members follow each other, a word apiece.
 */
#include "base/scoped.h"
#include "guest/inode.h"
#include "guest/regions.h"
#include "guest/task.h"
#include "guest/vmas.h"
#include "guest/x86.h"
#include "learn/flat.h"

#define TYPE_OF_FIELD(name, type, paths) type,

static void make_types(struct kernel_types *types, bool maple)
{
	static const char *const owners[] = { KERNEL_FIELDS(TYPE_OF_FIELD) };

	for (uint32_t i = 0, offset = 0; i < FIELD_COUNT; i++, offset += 8) {
		if (i && strcmp(owners[i], owners[i - 1]) != 0)
			offset = 0;
		types->fields[i] = (struct member){ offset, 8, true };
	}
	types->fields[MAPLE_RANGE_SLOTS] = (struct member){ 32, 32, true };
	types->fields[MAPLE_ARANGE_SLOTS] = (struct member){ 32, 32, true };
	types->fields[XA_NODE_SLOTS].size = 64;
	types->fields[MM_MAPLE_ROOT].found = maple;
}

static void walk_files(struct kernel *kernel, uint64_t gva)
{
	uint8_t page[GUESTCC_PAGE_SIZE];
	struct inode_id id;

	g_free(dentry_path(kernel, gva, gva + 8));
	dentry_lookup(kernel, gva, (const char *[]){ "t", "p", NULL });
	if (inode_identify(kernel, gva, &id))
		inode_read_page(kernel, &id, gva % 3 * GUESTCC_PAGE_SIZE, page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func((GDestroyNotify)region_free);
	g_autoptr(GArray) vmas = g_array_new(false, false, sizeof(struct vma));
	SCOPED(flat_ram) flat = {};
	SCOPED(kernel)
	kernel = {
		.arch = &guest_arch_x86_64,
		.page_shift = 12,
		.known = { [SYM_MODULES] = 8,
			   [SYM_BPF_KALLSYMS] = 16,
			   [SYM_INIT_TASK] = 24,
			   [SYM_GDT_PAGE] = 8,
			   [SYM_CURRENT_TASK] = 16,
			   [SYM_VMEMMAP_BASE] = 32 },
		.has_tables = true,
		.table_format = 3,
		.regions = g_ptr_array_new(),
	};
	struct guest_task task;
	struct list_walk walk;
	bool broken;

	if (size < 2)
		return 0;
	flat_ram_init(&flat, data, 0, size);
	guest_space_init(&kernel.space, &flat.ram, &(struct guestcc_paging){}, 8);
	make_types(&kernel.types, data[0] & 1);
	task_make_recipe(&kernel);
	regions_refresh(&kernel, gone, &broken);
	for (walk = task_walk(&kernel); task_next(&kernel, &walk, &task);)
		task_top_table(&kernel, &task);
	vmas_read(&kernel, data[1], vmas);
	walk_files(&kernel, data[1]);
	return 0;
}
