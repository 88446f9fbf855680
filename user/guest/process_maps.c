// SPDX-License-Identifier: GPL-2.0
/* Keeps a process's mappings of code in step with the guest's. */
#include "guest/process.h"

#define SEARCH_EVERY_NS 1000000000ULL

static struct code_map *map_at(GArray *maps, uint64_t addr)
{
	guint low = 0, high = maps->len;

	while (low < high) {
		guint middle = (low + high) / 2;
		struct code_map *map = &g_array_index(maps, struct code_map, middle);

		if (addr < map->vma.start)
			high = middle;
		else if (addr >= map->vma.end)
			low = middle + 1;
		else
			return map;
	}
	return NULL;
}

static void add_map(struct processes *set, uint64_t mm, const struct vma *vma, GArray *maps)
{
	struct code_map map = { *vma, vma->page_offset << set->kernel->page_shift };

	if (vma->file) {
		map.file = mapped_files_find(&set->files, vma->file);
		if (!map.file)
			return;
	} else if (vma->start == read_field(set->kernel, mm, MM_VDSO)) {
		map.file = mapped_files_find_vdso(&set->files, mm);
		map.offset = 0;
	}
	g_array_append_val(maps, map);
}

static bool same_code(const struct code_map *a, const struct code_map *b)
{
	return a->file == b->file &&
	       (!a->file || a->vma.start - a->offset == b->vma.start - b->offset);
}

static int compare_maps(gconstpointer a, gconstpointer b)
{
	const struct code_map *left = a, *right = b;

	return (left->vma.start > right->vma.start) - (left->vma.start < right->vma.start);
}

/*
 * Samples that wait to be read may have seen the old mappings. One that has only gone is kept for
 * them; where another has taken its place, they cannot be told which they saw.
 */
static void inherit_maps(struct processes *set, struct process *process, GArray *maps)
{
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct code_map));
	guint next = 0;

	for (guint i = 0; i < process->maps->len; i++) {
		struct code_map *old = &g_array_index(process->maps, struct code_map, i);
		bool covered = false;

		while (next < maps->len &&
		       g_array_index(maps, struct code_map, next).vma.end <= old->vma.start)
			next++;
		for (guint j = next; j < maps->len; j++) {
			struct code_map *new = &g_array_index(maps, struct code_map, j);

			if (new->vma.start >= old->vma.end)
				break;
			covered = true;
			new->used |= old->used;
			new->unsure_until = same_code(old, new) ?
						    MAX(new->unsure_until, old->unsure_until) :
						    set->now;
			process->unsure_until = MAX(process->unsure_until, new->unsure_until);
		}
		if (!covered && old->vma.gva) {
			old->vma.gva = 0;
			g_array_append_val(kept, *old);
		}
	}
	g_array_append_vals(maps, kept->data, kept->len);
	g_array_sort(maps, compare_maps);
}

static bool same_maps(const GArray *a, const GArray *b)
{
	for (guint i = 0; i < MIN(a->len, b->len); i++) {
		const struct code_map *left = &g_array_index(a, struct code_map, i);
		const struct code_map *right = &g_array_index(b, struct code_map, i);

		if (left->vma.start != right->vma.start || left->vma.end != right->vma.end ||
		    !same_code(left, right))
			return false;
	}
	return a->len == b->len;
}

/* What was read counts only if the process is still there afterwards. */
static void read_maps(struct processes *set, struct process *process)
{
	g_autoptr(GArray) vmas = g_array_new(false, false, sizeof(struct vma));
	g_autoptr(GArray) maps = g_array_new(false, false, sizeof(struct code_map));
	const struct guest_ram *ram = set->kernel->space.ram;
	int64_t limit = guest_ram_work(ram) + set->work_left;
	bool whole;

	if (!process_is_alive(set, process))
		return;
	whole = vmas_read(set->kernel, process->id.mm, vmas);
	g_array_unref(process->read_only);
	process->read_only = g_array_new(false, false, sizeof(struct vma));
	for (guint i = 0; i < vmas->len; i++) {
		const struct vma *vma = &g_array_index(vmas, struct vma, i);

		if (guest_ram_work(ram) > limit) {
			whole = false;
			break;
		}
		if (vma->flags & VMA_EXEC)
			add_map(set, process->id.mm, vma, maps);
		if (vma->file && !(vma->flags & (VMA_WRITE | VMA_ACCOUNT)))
			g_array_append_val(process->read_only, *vma);
	}
	set->work_left = limit - guest_ram_work(ram) - vmas->len;
	guest_forget(&set->kernel->space, process->id.mm + offset_of(set->kernel, MM_USERS));
	if (!process_is_alive(set, process))
		return;
	inherit_maps(set, process, maps);
	if (!process->version || !same_maps(process->maps, maps))
		process->version = ++set->versions;
	g_array_unref(process->maps);
	process->maps = g_steal_pointer(&maps);
	process->whole = whole;
	process->read_at = set->now;
}

/* A library can give way to another of the same size, which leaves the count of pages as it was. */
static bool map_holds(struct processes *set, const struct process *process,
		      const struct code_map *map)
{
	struct vma now;

	if (!map->vma.file || process->gone || process->read_at == set->now)
		return true;
	return vma_read(set->kernel, process->id.mm, map->vma.gva, &now) &&
	       now.start == map->vma.start && now.file == map->vma.file &&
	       read_field(set->kernel, now.file, FILE_INODE) == map->file->id.gva;
}

/* When there is no work left to read them again, those that would give wrong names still go. */
static void renew_maps(struct processes *set, struct process *process)
{
	struct code_map *maps = (struct code_map *)process->maps->data;
	guint kept = 0;

	if (set->work_left > 0) {
		read_maps(set, process);
		return;
	}
	for (guint i = 0; i < process->maps->len; i++)
		if (!maps[i].used || map_holds(set, process, &maps[i]))
			maps[kept++] = maps[i];
	if (kept < process->maps->len)
		process->version = ++set->versions;
	g_array_set_size(process->maps, kept);
	process->whole = false;
}

/*
 * From 6.4 an mm counts the changes to its mappings. The check that first sees a count may read
 * pages that were cached before it, so it takes a second one to vouch for that count.
 */
static bool checks_still_count(struct processes *set, struct process *process)
{
	uint64_t changes;

	guest_faulted(&set->kernel->space);
	changes = read_field(set->kernel, process->id.mm, MM_LOCK_SEQ);
	if (guest_faulted(&set->kernel->space) || changes != process->changes)
		process->checks = 0;
	process->changes = changes;
	return ++process->checks > 2;
}

static bool used_maps_hold(struct processes *set, struct process *process)
{
	if (checks_still_count(set, process))
		return true;
	for (guint i = 0; i < process->maps->len; i++) {
		const struct code_map *map = &g_array_index(process->maps, struct code_map, i);

		if (map->used && !map_holds(set, process, map)) {
			process->checks = 0;
			return false;
		}
	}
	return true;
}

void process_check_maps(struct processes *set, struct process *process, bool changed)
{
	if (changed || !process->whole || !used_maps_hold(set, process))
		renew_maps(set, process);
	process->checked_at = set->now;
}

/*
 * The guest's count of code pages leaves out those that can also be written, so a JIT's mapping
 * shows only by an address that is in none. So does a frame that is not real, at any rate.
 */
static bool may_have_missed_a_map(const struct processes *set, const struct process *process)
{
	return process->read_at != set->now &&
	       process->searched_in_vain_at + SEARCH_EVERY_NS <= set->now;
}

struct code_map *process_find_map(struct processes *set, struct process *process, uint64_t addr,
				  uint64_t time)
{
	struct code_map *map = map_at(process->maps, addr);

	if (map ? !map->used && !map_holds(set, process, map) :
		  may_have_missed_a_map(set, process)) {
		if (map)
			map->used = true;
		renew_maps(set, process);
		map = map_at(process->maps, addr);
		if (!map)
			process->searched_in_vain_at = set->now;
	}
	if (!map || time < map->unsure_until)
		return NULL;
	map->used = true;
	return map;
}
