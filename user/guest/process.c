// SPDX-License-Identifier: GPL-2.0
#include "guest/process.h"

#define SECOND 1000000000ULL
#define KEEP_NS (5 * SECOND)
#define WORK_MAX 500000 /* in KEEP_NS; then new processes wait */
#define HELD_MAX 500000 /* mappings, after a sweep */
#define VIEWS_MAX 16 /* of one file, in one process */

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

/*
 * The guest's count of code pages leaves out those that can also be written, so a JIT's mapping
 * shows only by an address that is in none. So does a frame that is not real, at any rate.
 */
static bool may_have_missed_a_map(const struct processes *set, const struct process *process)
{
	return process->read_at != set->now && process->searched_in_vain_at + SECOND <= set->now;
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
		if (changed || !process->whole || !used_maps_hold(set, process))
			renew_maps(set, process);
		process->checked_at = set->now;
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
