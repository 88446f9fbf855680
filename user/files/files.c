// SPDX-License-Identifier: GPL-2.0
#include "files/files.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "files/debug_path.h"

#define COMPARED_MAX (64 << 20) /* the size of a file without a build id that is worth comparing */
#define INDEX_MAX 1024

struct search {
	struct opener *opener;
	struct disks *disks;
	const struct guest_file *file;
	struct build_id build_id;
	files_take_fn *take;
	void *ctx;
	unsigned int wanted;
};

void files_init(struct files *files, struct opener *opener)
{
	files->opener = opener;
	files->disks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)disks_free);
}

void files_release(struct files *files)
{
	g_clear_pointer(&files->disks, g_hash_table_unref);
}

void files_forget_vm(struct files *files, uint32_t vm)
{
	g_hash_table_remove(files->disks, GUINT_TO_POINTER(vm));
}

static struct disks *disks_of(struct files *files, uint32_t vm)
{
	struct disks *disks = g_hash_table_lookup(files->disks, GUINT_TO_POINTER(vm));

	if (!disks) {
		disks = disks_new(files->opener, vm);
		g_hash_table_insert(files->disks, GUINT_TO_POINTER(vm), disks);
	}
	return disks;
}

/* Whether the first page is in RAM, and @source equals every page that is. */
static bool equals_ram(const struct source *source, const struct guest_file *file)
{
	uint8_t ours[FILE_PAGE], theirs[FILE_PAGE];

	if (!file->read_page || source->size != file->size || file->size > COMPARED_MAX)
		return false;
	for (uint64_t at = 0; at < file->size; at += FILE_PAGE) {
		size_t len = MIN(FILE_PAGE, file->size - at);

		if (!file->read_page(file->ctx, at, theirs)) {
			if (!at)
				return false;
		} else if (!source_read(source, at, ours, len) || memcmp(ours, theirs, len)) {
			return false;
		}
	}
	return true;
}

static void offer(struct search *s, const struct source *source)
{
	struct elf_head head;

	if (s->wanted && elf_head_read(&head, source) &&
	    (s->build_id.len ? build_id_matches(&s->build_id, &head.build_id) :
			       equals_ram(source, s->file)))
		s->wanted = s->take(s->ctx, source, &head);
}

/* Returns a descriptor or -errno. */
static int open_host_file(struct opener *opener, struct open_request *request, const char *path,
			  struct source *source)
{
	struct open_reply reply;
	struct stat status;
	int fd;

	if (g_strlcpy(request->path, path ?: "", sizeof(request->path)) >= sizeof(request->path))
		return -ENAMETOOLONG;
	fd = opener->open(opener, request, &reply);
	*source = (struct source){ .size = fd < 0 || fstat(fd, &status) ? 0 : status.st_size,
				   .fd = fd };
	return fd;
}

/* Returns whether there may be more of the kind. */
static bool try_host_file(struct search *s, enum open_kind kind, uint32_t index, const char *path)
{
	struct open_request request = { kind, index, s->file->vm, s->build_id };
	struct source source;
	SCOPED_FD fd = s->wanted ? open_host_file(s->opener, &request, path, &source) : -ERANGE;

	if (fd >= 0)
		offer(s, &source);
	return fd != -ERANGE;
}

static void try_each_host_file(struct search *s, enum open_kind kind, const char *path)
{
	for (uint32_t i = 0; i < INDEX_MAX && try_host_file(s, kind, i, path); i++)
		;
}

static void try_folders(struct search *s, const char *path)
{
	try_each_host_file(s, OPEN_GUESTMOUNT, path);
	try_host_file(s, OPEN_SYMFS, 0, path);
}

static struct source source_on_disk(const struct disk_file *file)
{
	return (struct source){ .size = file->inode->size, .fd = -1, .disk = file };
}

static void try_disk_path(struct search *s, const char *path)
{
	struct disk_file found;
	unsigned int next = 0;

	while (s->wanted && disks_find_path(s->disks, path, &next, &found)) {
		struct source source = source_on_disk(&found);

		offer(s, &source);
		disk_file_release(&found);
	}
}

static bool is_another_build(const struct search *s, const struct elf_head *head)
{
	return s->build_id.len && !build_id_matches(&s->build_id, &head->build_id);
}

/* RAM and the disk fill each other's holes, but each must be the right build by itself. */
static void try_inode(struct search *s)
{
	struct source both = source_in_ram(s->file);
	SCOPED(disk_file) found = {};
	struct elf_head head;

	if (elf_head_read(&head, &both) && is_another_build(s, &head))
		return; /* rewritten in place since its build id was read */
	if (disks_find_inode(s->disks, s->file, &found)) {
		struct source disk = source_on_disk(&found);

		if (elf_head_read(&head, &disk) && !is_another_build(s, &head))
			both.disk = &found;
	}
	if (!elf_head_read(&head, &both))
		return;
	s->build_id = head.build_id;
	s->wanted = s->take(s->ctx, &both, &head);
}

/* Where gdb looks, given that debug links are nearly always the file's name and ".debug". */
static void try_debug_paths(struct search *s)
{
	const char *path = s->file->path ?: "";
	g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
	char *paths[] = {
		debug_path("/usr/lib/debug", &s->build_id, ".debug"),
		g_strconcat("/usr/lib/debug", path, ".debug", NULL),
		g_strconcat(folder, "/.debug/", name, ".debug", NULL),
		g_strconcat(path, ".debug", NULL),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		if (s->wanted & FILES_WANT_DEBUG) {
			try_folders(s, paths[i]);
			try_disk_path(s, paths[i]);
		}
		g_free(paths[i]);
	}
}

static void try_by_build_id(struct search *s)
{
	if (s->wanted & FILES_WANT_PROGRAM)
		try_disk_path(s, s->file->fs_path ?: s->file->path);
	try_debug_paths(s);
	try_each_host_file(s, OPEN_HOST, NULL);
	if (s->wanted & FILES_WANT_PROGRAM)
		try_host_file(s, OPEN_DEBUGINFOD, 0, NULL);
	if (s->wanted & FILES_WANT_DEBUG)
		try_host_file(s, OPEN_DEBUGINFOD, 1, NULL);
}

unsigned int files_search(struct files *files, const struct guest_file *file, files_take_fn *take,
			  void *ctx)
{
	struct search s = {
		.opener = files->opener,
		.disks = disks_of(files, file->vm),
		.file = file,
		.build_id = file->build_id.len ? file->build_id : guest_file_build_id(file),
		.take = take,
		.ctx = ctx,
		.wanted = FILES_WANT_PROGRAM | FILES_WANT_DEBUG,
	};

	if (file->path)
		try_folders(&s, file->path);
	try_each_host_file(&s, OPEN_ELF, NULL);
	if (s.wanted) {
		disks_prepare(s.disks, file);
		try_inode(&s);
	}
	if (s.build_id.len)
		try_by_build_id(&s);
	disks_rest(s.disks);
	return s.wanted;
}

static bool copy_tail(const struct source *source, size_t max, struct excerpt *tail)
{
	uint64_t len = MIN(source->size, max);

	return source_copy(source, source->size - len, len, tail);
}

bool files_copy_tail(struct files *files, const struct guest_file *file, size_t max,
		     struct excerpt *tail)
{
	struct open_request request = { .kind = OPEN_GUESTMOUNT, .vm = file->vm };
	struct disks *disks = disks_of(files, file->vm);
	SCOPED(disk_file) found = {};
	struct source source;
	SCOPED_FD fd = open_host_file(files->opener, &request, file->path, &source);

	if (fd >= 0)
		return copy_tail(&source, max, tail);
	source = source_in_ram(file);
	source.size = file->size;
	if (copy_tail(&source, max, tail) && !tail->holes)
		return true;
	disks_prepare(disks, file);
	if (disks_find_inode(disks, file, &found)) {
		source.disk = &found;
		excerpt_release(tail);
		copy_tail(&source, max, tail);
	}
	disks_rest(disks);
	return tail->bytes;
}

char *files_problem(struct files *files, const struct guest_file *file)
{
	return disks_problem(disks_of(files, file->vm), file);
}
