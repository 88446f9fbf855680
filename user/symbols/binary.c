// SPDX-License-Identifier: GPL-2.0
#include "symbols/binary.h"

#include <time.h>

#include "symbols/contents.h"
#include "symbols/demangle.h"

#define BINARIES_MAX 65536
#define BYTES_MAX (96 << 20)
#define JAILS_MAX 8
#define DEBUG_FILES_MAX 256 /* each holds a descriptor or two */
#define TEXT_MAX (32 << 20)
#define RETRY_FIRST_MS 100
#define RETRY_LAST_MS 60000
#define CREDIT_MS 10000 /* loading may run this far ahead of half the time that has passed */
#define HOT_RULES 2048

/* No VM's files speak for another's, since a guest can give any file any build id. */
struct identity {
	uint32_t vm, generation;
	struct build_id build_id;
	uint8_t fs_uuid[16];
	uint64_t inode, size, mtime, path_hash;
};

struct binary {
	struct identity identity;
	struct binaries *set;
	struct layout layout; /* outlasts the contents */
	struct contents *contents; /* NULL until it is loaded */
	uint32_t version;
	uint64_t stamp; /* unique in the set to this version of this binary */
	uint64_t used;
	int64_t retry_at, retry_ms;
};

struct hot_rule {
	uint64_t stamp, addr;
	struct guestcc_rule rule;
};

struct binaries {
	struct files files;
	const struct notices *notices;
	GHashTable *all, *warned_vms;
	GPtrArray *loaded;
	struct binary overflow; /* stands for those past BINARIES_MAX, and stays empty */
	uint64_t stamps, uses;
	bool live;
	int64_t credit_ms, credited_at;
	struct hot_rule hot[HOT_RULES];
};

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Whether slow work may start. What it takes is charged by spend(). */
static bool has_time(struct binaries *set)
{
	int64_t now = now_ms();

	set->credit_ms = MIN(set->credit_ms + now / 2 - set->credited_at / 2, CREDIT_MS);
	set->credited_at = now;
	return !set->live || set->credit_ms > 0;
}

static void spend(struct binaries *set)
{
	set->credit_ms -= now_ms() - set->credited_at;
}

static unsigned int identity_hash(const void *identity)
{
	return hash_bytes(identity, sizeof(struct identity));
}

static int identity_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct identity));
}

static void empty(struct binary *binary)
{
	if (!binary->contents)
		return;
	contents_release(binary->contents);
	g_clear_pointer(&binary->contents, g_free);
	g_ptr_array_remove_fast(binary->set->loaded, binary);
	binary->stamp = ++binary->set->stamps;
	binary->retry_at = binary->retry_ms = 0;
}

static void binary_free(void *binary)
{
	empty(binary);
	g_free(binary);
}

struct binaries *binaries_new(struct opener *opener, const struct notices *notices, bool live)
{
	struct binaries *set = g_new0(struct binaries, 1);

	files_init(&set->files, opener);
	set->notices = notices;
	set->all = g_hash_table_new_full(identity_hash, identity_equal, NULL, binary_free);
	set->warned_vms = g_hash_table_new(NULL, NULL);
	set->loaded = g_ptr_array_new();
	set->overflow =
		(struct binary){ .set = set, .stamp = ++set->stamps, .retry_at = INT64_MAX };
	set->live = live;
	set->credit_ms = CREDIT_MS;
	return set;
}

void binaries_free(struct binaries *set)
{
	if (!set)
		return;
	g_hash_table_unref(set->all);
	g_hash_table_unref(set->warned_vms);
	g_ptr_array_unref(set->loaded);
	files_release(&set->files);
	g_free(set);
}

static int is_of_vm(void *identity, void *binary, void *vm)
{
	return ((const struct identity *)identity)->vm == GPOINTER_TO_UINT(vm);
}

struct files *binaries_files(struct binaries *set)
{
	return &set->files;
}

void binaries_forget_vm(struct binaries *set, uint32_t vm)
{
	g_hash_table_foreach_remove(set->all, is_of_vm, GUINT_TO_POINTER(vm));
	g_hash_table_remove(set->warned_vms, GUINT_TO_POINTER(vm));
	files_forget_vm(&set->files, vm);
}

static struct identity identity_of(const struct guest_file *file)
{
	struct identity identity = { .vm = file->vm, .build_id = file->build_id };

	if (file->build_id.len)
		return identity;
	memcpy(identity.fs_uuid, file->fs_uuid, sizeof(identity.fs_uuid));
	identity.generation = file->generation;
	identity.inode = file->inode;
	identity.size = file->size;
	identity.mtime = file->mtime;
	/* File systems without a UUID number their inodes alike. */
	identity.path_hash = file->path ? hash_bytes(file->path, strlen(file->path)) : 0;
	return identity;
}

struct binary *binaries_find(struct binaries *set, const struct guest_file *file)
{
	struct identity identity = identity_of(file);
	struct binary *binary = g_hash_table_lookup(set->all, &identity);
	struct source ram = source_in_ram(file);
	struct elf_head head;

	if (binary || g_hash_table_size(set->all) >= BINARIES_MAX)
		return binary ?: &set->overflow;
	binary = g_new(struct binary, 1);
	*binary = (struct binary){ .identity = identity, .set = set, .stamp = ++set->stamps };
	g_hash_table_insert(set->all, &binary->identity, binary);
	/* Should the page be gone by the first load, addresses are still those of the file. */
	if (elf_head_read(&head, &ram))
		layout_read(&binary->layout, &head);
	return binary;
}

bool binary_is_wanting(struct binary *binary)
{
	binary->used = ++binary->set->uses;
	if (binary->retry_at == INT64_MAX)
		return false;
	return now_ms() >= binary->retry_at && has_time(binary->set);
}

static int compare_uses(const void *a, const void *b)
{
	const struct binary *x = *(struct binary *const *)a, *y = *(struct binary *const *)b;

	return (x->used < y->used) - (x->used > y->used);
}

/* Keeps the most recently used that fit, and always the latest. */
static void trim(struct binaries *set)
{
	size_t bytes = 0, jails = 0, debug_files = 0;
	g_autoptr(GPtrArray) by_use = g_ptr_array_copy(set->loaded, NULL, NULL);

	g_ptr_array_sort(by_use, compare_uses);
	for (unsigned int i = 0; i < by_use->len; i++) {
		struct binary *binary = by_use->pdata[i];
		struct inlines *inlines = &binary->contents->inlines;
		size_t size = sizeof(struct contents) + contents_bytes(binary->contents);

		if (inlines->jail.pid && ++jails > JAILS_MAX)
			jail_release(&inlines->jail);
		if ((i && bytes + size > BYTES_MAX) ||
		    (inlines->own.loaded && ++debug_files > DEBUG_FILES_MAX))
			empty(binary);
		else
			bytes += size;
	}
}

static void install(struct binary *binary, struct contents *fresh)
{
	struct binaries *set = binary->set;

	contents_finish(fresh);
	if (!binary->contents) {
		binary->contents = g_new0(struct contents, 1);
		binary->contents->layout = binary->layout;
		g_ptr_array_add(set->loaded, binary);
	}
	binary->version += contents_improve(binary->contents, fresh);
	binary->stamp = ++set->stamps;
	binary->layout = binary->contents->layout;
	binary->used = ++set->uses;
	binary->retry_ms = CLAMP(2 * binary->retry_ms, RETRY_FIRST_MS, RETRY_LAST_MS);
	binary->retry_at = binary->contents->has_program || !set->live ?
				   INT64_MAX :
				   now_ms() + binary->retry_ms;
	trim(set);
}

static unsigned int take_shared_debug_info(void *ctx, const struct source *source,
					   const struct elf_head *head)
{
	SCOPED(elf_sections) sections = {};

	elf_sections_read(&sections, head, source);
	return debug_info_load(ctx, source, head, &sections) ?
		       0 :
		       FILES_WANT_PROGRAM | FILES_WANT_DEBUG;
}

static void load_shared_debug_info(struct binaries *set, uint32_t vm, struct inlines *inlines)
{
	struct guest_file file = { vm, inlines->own.shared_path,
				   .build_id = inlines->own.shared_id };

	if (file.path)
		files_search(&set->files, &file, take_shared_debug_info, &inlines->shared);
}

/* A JIT may keep its code in a file. It has no tables to miss. */
static bool is_not_elf(const struct guest_file *file)
{
	struct source ram = source_in_ram(file);
	char magic[SELFMAG];

	return source_read(&ram, 0, magic, sizeof(magic)) && memcmp(magic, ELFMAG, SELFMAG);
}

static void explain(struct binaries *set, const struct guest_file *file)
{
	g_autofree char *problem = files_problem(&set->files, file);

	if (problem && g_hash_table_add(set->warned_vms, GUINT_TO_POINTER(file->vm)))
		notice(set->notices,
		       "the guest's %s is not all in RAM, and %s; for whole stacks and all names give the guest's files with --guestmount or --symfs, or try --debuginfod",
		       file->path ?: "program", problem);
}

void binary_load(struct binary *binary, const struct guest_file *file)
{
	struct binaries *set = binary->set;
	SCOPED(contents) fresh = {};

	if (binary == &set->overflow)
		return;
	has_time(set);
	if (!file->build_id.len && is_not_elf(file))
		fresh.has_program = fresh.has_tables = true;
	else if (files_search(&set->files, file, contents_take, &fresh) & FILES_WANT_PROGRAM)
		explain(set, file);
	load_shared_debug_info(set, file->vm, &fresh.inlines);
	install(binary, &fresh);
	spend(set);
}

void binary_load_image(struct binary *binary, const void *image, size_t size)
{
	struct source source = source_in_memory(image, size);
	SCOPED(contents) fresh = {};
	struct elf_head head;

	if (binary == &binary->set->overflow)
		return;
	if (elf_head_read(&head, &source))
		contents_take(&fresh, &source, &head);
	fresh.entry = 0; /* the 32-bit vDSO's is its system call */
	install(binary, &fresh);
}

uint32_t binary_version(const struct binary *binary)
{
	return binary->version;
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
	for (int i = 0; i < CONTENTS_SEGMENTS_MAX; i++) {
		uint64_t within = offset - binary->layout.segments[i].offset;

		/* A return address may lie just past the end. */
		if (binary->layout.segments[i].size && within <= binary->layout.segments[i].size)
			return binary->layout.segments[i].addr + within;
	}
	return offset;
}

static __attribute__((noinline)) void fill_hot(struct hot_rule *hot, struct binary *binary,
					       uint64_t addr)
{
	const struct guestcc_rule *rule = binary->contents ? contents_rule(binary->contents, addr) :
							     layout_fallback_rule(&binary->layout);

	*hot = (struct hot_rule){ binary->stamp, addr, rule ? *rule : (struct guestcc_rule){} };
}

const struct guestcc_rule *binary_rule(struct binary *binary, uint64_t addr)
{
	uint32_t hash = (uint32_t)(addr + (binary->stamp << 24)) * 0x9e3779b1U;
	struct hot_rule *hot = &binary->set->hot[hash / (UINT32_MAX / HOT_RULES + 1)];

	if (hot->stamp != binary->stamp || hot->addr != addr)
		fill_hot(hot, binary, addr);
	return hot->rule.kind == GUESTCC_RULE_NONE ? NULL : &hot->rule;
}

static bool name_function(const struct contents *c, struct profile *profile, struct frame *frame,
			  uint64_t addr)
{
	uint64_t start;

	if (symtab_name_frame(&c->symbols, frame->object_addr, profile, frame, NULL))
		return true;
	if (!cfi_function(&c->eh_frame, addr, &start) &&
	    !cfi_function(&c->debug_frame, addr, &start))
		return false;
	if (!frame->name) {
		frame->name_off = frame->object_addr - start;
		frame->flags |= FRAME_UNNAMED;
	}
	return true;
}

static unsigned int find_inlined(struct binary *binary, uint64_t start, uint64_t addr,
				 const char **names)
{
	struct inlines *inlines = &binary->contents->inlines;
	bool was_running = inlines->jail.pid;
	unsigned int count;

	if (!has_time(binary->set) && !inlines_knows(inlines, start))
		return 0;
	count = inlines_at(inlines, start, addr, names, BINARY_FRAMES_MAX - 1);
	spend(binary->set);
	binary->used = ++binary->set->uses;
	if (!was_running && inlines->jail.pid)
		trim(binary->set);
	return count;
}

unsigned int binary_frames(struct binary *binary, struct profile *profile,
			   const struct frame *frame, uint32_t ids[BINARY_FRAMES_MAX])
{
	uint64_t addr = frame->object_addr - !!(frame->flags & FRAME_RETURN);
	const char *names[BINARY_FRAMES_MAX];
	struct frame named = *frame;
	unsigned int count = 0;

	if (binary->contents && name_function(binary->contents, profile, &named, addr) &&
	    binary_has_inlines(binary))
		count = find_inlined(binary, named.object_addr - named.name_off, addr, names);
	ids[0] = profile_add_frame(profile, &named);
	named.flags = (named.flags & ~FRAME_UNNAMED) | FRAME_INLINED;
	for (unsigned int i = 0; i < count; i++) {
		char buf[DEMANGLED_MAX];

		named.name = profile_add_string(profile, demangle(names[i], buf));
		ids[1 + i] = profile_add_frame(profile, &named);
	}
	return 1 + count;
}

bool binary_has_inlines(const struct binary *binary)
{
	return binary->contents && binary->contents->inlines.own.loaded;
}

char *binaries_read_text(struct binaries *set, const struct guest_file *file, size_t *len)
{
	SCOPED(excerpt) tail = {};
	bool found = has_time(set) && files_copy_tail(&set->files, file, TEXT_MAX, &tail);

	spend(set);
	if (!found)
		return NULL;
	/* The first line of a file that was cut is no line. */
	if (tail.offset)
		tail.bytes[0] = '\0';
	*len = tail.size;
	return (char *)g_steal_pointer(&tail.bytes);
}
