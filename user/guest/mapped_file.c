// SPDX-License-Identifier: GPL-2.0
#include "guest/mapped_file.h"

#define FILES_MAX 20000
#define PATH_BYTES_MAX (16U << 20)
#define VDSO_BYTES_MAX (1U << 20)

struct page_reader {
	struct kernel *kernel;
	const struct mapped_file *file;
	struct page_source *mapped;
};

bool mapped_file_read_page(struct kernel *kernel, const struct mapped_file *file, uint64_t offset,
			   void *page)
{
	const struct inode_id *id = &file->id;

	if (file->is_vdso)
		return offset < id->size &&
		       guest_read(&kernel->space, id->gva + offset, page, FILE_PAGE);
	return inode_read_page(kernel, id, offset, page);
}

static bool read_page(void *ctx, uint64_t offset, void *page)
{
	struct page_reader *reader = ctx;

	return mapped_file_read_page(reader->kernel, reader->file, offset, page) ||
	       (reader->mapped &&
		reader->mapped->read(reader->mapped, &reader->file->id, offset, page));
}

static struct guest_file readable(struct page_reader *reader)
{
	struct guest_file file = reader->file->file;

	file.read_page = read_page;
	file.ctx = reader;
	return file;
}

static guint hash_inode(gconstpointer id)
{
	return hash_bytes(id, sizeof(struct inode_id));
}

static gboolean same_inode(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, sizeof(struct inode_id));
}

static void mapped_file_free(gpointer data)
{
	struct mapped_file *file = data;

	g_free((char *)file->file.path);
	g_free((char *)file->file.fs_path);
	g_free(file);
}

void mapped_files_init(struct mapped_files *set, struct kernel *kernel, struct binaries *binaries,
		       uint32_t vm)
{
	*set = (struct mapped_files){
		kernel,
		binaries,
		vm,
		g_hash_table_new_full(hash_inode, same_inode, NULL, mapped_file_free),
	};
}

void mapped_files_release(struct mapped_files *set)
{
	g_clear_pointer(&set->by_inode, g_hash_table_unref);
}

bool mapped_files_are_full(const struct mapped_files *set)
{
	return g_hash_table_size(set->by_inode) >= FILES_MAX || set->path_bytes > PATH_BYTES_MAX;
}

void mapped_files_empty(struct mapped_files *set)
{
	g_hash_table_remove_all(set->by_inode);
	set->path_bytes = 0;
}

static struct mapped_file describe(struct mapped_files *set, const struct inode_id *id,
				   const char *path)
{
	struct mapped_file file = {
		.id = *id,
		.file = { .vm = set->vm,
			  .path = path,
			  .inode = id->number,
			  .size = id->size,
			  .generation = id->generation,
			  .mtime = id->mtime },
	};

	if (id->number)
		inode_read_uuid(set->kernel, id, file.file.fs_uuid);
	return file;
}

/* The first page is resident now if it ever is, so the build id is taken at once. */
static struct mapped_file *add_file(struct mapped_files *set, const struct mapped_file *described)
{
	struct mapped_file *file = g_memdup2(described, sizeof(*file));
	struct page_reader reader = { set->kernel, file };
	struct guest_file source = readable(&reader);

	file->file.build_id = guest_file_build_id(&source);
	file->binary = binaries_find(set->binaries, &file->file);
	set->path_bytes += strlen(file->file.path) + strlen(file->file.fs_path ?: "");
	g_hash_table_insert(set->by_inode, &file->id, file);
	return file;
}

struct mapped_file *mapped_files_find(struct mapped_files *set, uint64_t gva)
{
	struct kernel *kernel = set->kernel;
	struct mapped_file *known, file;
	struct inode_id id;
	uint64_t dentry;
	char *path;

	if (!inode_identify(kernel, read_field(kernel, gva, FILE_INODE), &id))
		return NULL;
	known = g_hash_table_lookup(set->by_inode, &id);
	if (known || mapped_files_are_full(set))
		return known;
	dentry = read_field(kernel, gva, FILE_DENTRY);
	path = dentry_path(kernel, read_field(kernel, gva, FILE_MNT), dentry);
	if (!path)
		return NULL;
	file = describe(set, &id, path);
	file.file.fs_path = dentry_path(kernel, 0, dentry);
	return add_file(set, &file);
}

struct mapped_file *mapped_files_find_vdso(struct mapped_files *set, uint64_t mm)
{
	struct mapped_file *known, file;
	struct inode_id id = {};

	guest_faulted(&set->kernel->space);
	id.size = set->kernel->arch->find_vdso(set->kernel, mm, &id.gva);
	if (guest_faulted(&set->kernel->space) || !id.size || id.size > VDSO_BYTES_MAX)
		return NULL;
	known = g_hash_table_lookup(set->by_inode, &id);
	if (known || mapped_files_are_full(set))
		return known;
	file = describe(set, &id, g_strdup("[vdso]"));
	file.is_vdso = true;
	return add_file(set, &file);
}

void mapped_file_load(struct mapped_files *set, struct mapped_file *file,
		      struct page_source *mapped)
{
	struct page_reader reader = { set->kernel, file, mapped };
	uint32_t version = binary_version(file->binary);

	if (file->is_vdso) {
		g_autofree void *image =
			guest_copy(&set->kernel->space, file->id.gva, file->id.size);

		binary_load_image(file->binary, image ?: "", image ? file->id.size : 0);
	} else {
		struct guest_file source =
			inode_is_current(set->kernel, &file->id) ? readable(&reader) : file->file;

		binary_load(file->binary, &source);
	}
	set->version += version != binary_version(file->binary);
}

char *mapped_files_read_text(struct mapped_files *set, const struct inode_id *id, const char *path,
			     size_t *len)
{
	struct mapped_file file = describe(set, id, path);
	struct page_reader reader = { set->kernel, &file };
	struct guest_file source = readable(&reader);

	return binaries_read_text(set->binaries, &source, len);
}
