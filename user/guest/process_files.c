// SPDX-License-Identifier: GPL-2.0
/* Loads a file with the help of a process that maps it, for pages that are in no cache. */
#include "guest/process.h"

#define VIEWS_MAX 16 /* of one file, in one process */

struct mapped_pages {
	struct page_source source;
	struct processes *set;
	struct process *process;
	const struct vma *views[VIEWS_MAX]; /* where the file is mapped */
	unsigned int view_count;
};

static bool read_mapped_page(struct page_source *source, const struct inode_id *id, uint64_t offset,
			     void *page)
{
	struct mapped_pages *pages = (struct mapped_pages *)source;
	struct process *process = pages->process;
	struct kernel *kernel = pages->set->kernel;
	struct guest_space space;

	process_space(pages->set, process, &space);
	for (unsigned int i = 0; !process->gone && i < pages->view_count; i++) {
		const struct vma *vma = pages->views[i];
		uint64_t within = offset - (vma->page_offset << kernel->page_shift);

		if (within >= vma->end - vma->start ||
		    read_field(kernel, vma->file, FILE_INODE) != id->gva ||
		    !guest_read(&space, vma->start + within, page, GUESTCC_PAGE_SIZE))
			continue;
		guest_forget(&kernel->space, process->id.mm + offset_of(kernel, MM_USERS));
		return process_is_alive(pages->set, process);
	}
	return false;
}

static void load_file(struct processes *set, struct process *process, const struct code_map *map)
{
	struct mapped_pages pages = { { read_mapped_page }, set, process };

	for (guint i = 0; i < process->read_only->len && pages.view_count < VIEWS_MAX; i++) {
		const struct vma *vma = &g_array_index(process->read_only, struct vma, i);

		if (vma->file == map->vma.file)
			pages.views[pages.view_count++] = vma;
	}
	mapped_file_load(&set->files, map->file, &pages.source);
}

struct binary *process_binary(struct processes *set, struct process *process, struct code_map *map)
{
	if (map->file && binary_is_wanting(map->file->binary))
		load_file(set, process, map);
	return map->file ? map->file->binary : NULL;
}
