// SPDX-License-Identifier: GPL-2.0
#include "collect/pt_code.h"

#include "base/io.h"
#include "base/scoped.h"
#include "collect/pt_folder.h"
#include "collect/worker.h"
#include "files/files.h"

#define PROGRAM_BYTES_MAX (1ULL << 30)
#define VM_BYTES_MAX (8ULL << 30)
#define VM_PROGRAMS_MAX 20000

struct copying {
	struct pt_program *program;
	struct kernel *kernel;
	int fd;
};

static guint hash_inode(gconstpointer id)
{
	return hash_bytes(id, sizeof(struct inode_id));
}

static gboolean same_inode(gconstpointer a, gconstpointer b)
{
	return !memcmp(a, b, sizeof(struct inode_id));
}

static void program_free(void *data)
{
	struct pt_program *program = data;

	g_free((char *)program->file.file.path);
	g_free((char *)program->file.file.fs_path);
	g_free(program->path);
	g_free(program->has_page);
	g_free(program);
}

void pt_programs_init(struct pt_programs *set, struct collect_client *client, int list_fd,
		      uint32_t *last_number)
{
	*set = (struct pt_programs){ client, list_fd, last_number,
				     g_hash_table_new_full(hash_inode, same_inode, NULL,
							   program_free),
				     g_hash_table_new(g_str_hash, g_str_equal) };
}

void pt_programs_release(struct pt_programs *set)
{
	g_clear_pointer(&set->paths, g_hash_table_unref);
	g_clear_pointer(&set->by_inode, g_hash_table_unref);
}

static bool read_page(void *ctx, uint64_t offset, void *page)
{
	const struct copying *c = ctx;

	return mapped_file_read_page(c->kernel, &c->program->file, offset, page);
}

static bool is_code(const struct elf_head *head, uint64_t offset)
{
	for (const Elf64_Phdr *segment = head->segments;
	     segment < head->segments + head->segment_count; segment++)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    offset + FILE_PAGE > segment->p_offset &&
		    offset < segment->p_offset + segment->p_filesz)
			return true;
	return false;
}

/* A copy of another size is a debug file, or has been stripped or not: its pages lie elsewhere. */
static unsigned int take(void *ctx, const struct source *source, const struct elf_head *head)
{
	const struct copying *c = ctx;
	uint64_t size = c->program->file.id.size;
	uint8_t page[FILE_PAGE];
	bool is_whole = true;

	if (!c->program->has_page || source->size != size)
		return c->program->has_page ? FILES_WANT_PROGRAM : 0;
	for (uint64_t offset = 0; offset < size; offset += FILE_PAGE) {
		uint8_t *has = &c->program->has_page[offset / FILE_PAGE];
		size_t len = MIN(FILE_PAGE, size - offset);

		if (*has)
			continue;
		*has = source_read(source, offset, page, len);
		if (!*has)
			memset(page, is_code(head, offset) ? PT_NO_CODE : 0, len);
		*has &= pwrite(c->fd, page, len, offset) == (ssize_t)len;
		is_whole &= *has;
	}
	if (is_whole)
		g_clear_pointer(&c->program->has_page, g_free);
	return is_whole ? 0 : FILES_WANT_PROGRAM;
}

static void copy_program(struct pt_programs *set, struct collected_vm *vm,
			 struct pt_program *program)
{
	struct error err;
	SCOPED_FD fd = collect_ask(set->client, PT_QUESTION(PT_PROGRAM, program->number), &err);
	struct copying c = { program, vm->kernel, fd };
	struct guest_file file = program->file.file;

	if (fd < 0) {
		notice(&vm->notices, "%s", err.text);
		return;
	}
	file.size = program->file.id.size;
	if (vm->kernel &&
	    (program->file.is_vdso || inode_is_current(vm->kernel, &program->file.id))) {
		file.read_page = read_page;
		file.ctx = &c;
	}
	files_search(binaries_files(vm->worker->binaries), &file, take, &c);
}

static bool has_room(struct pt_programs *set, struct collected_vm *vm, uint64_t size)
{
	if (size <= PROGRAM_BYTES_MAX && set->bytes + size <= VM_BYTES_MAX)
		return true;
	if (!set->said_full)
		notice(&vm->notices,
		       "some programs are too large to copy; decode with --guestmount");
	set->said_full = true;
	return false;
}

const struct pt_program *pt_programs_add(struct pt_programs *set, struct collected_vm *vm,
					 const struct mapped_file *file)
{
	struct pt_program *program = g_hash_table_lookup(set->by_inode, &file->id);
	struct pt_program_path entry = { vm->vmm.pid };

	if (program || g_hash_table_size(set->by_inode) == VM_PROGRAMS_MAX)
		return program;
	program = g_new(struct pt_program, 1);
	*program = (struct pt_program){ *file, .number = entry.number = ++*set->last_number };
	program->file.file.path = g_strdup(file->file.path);
	program->file.file.fs_path = g_strdup(file->file.fs_path);
	program->path = g_hash_table_contains(set->paths, file->file.path) ?
				g_strdup_printf("%s~%u", file->file.path, program->number) :
				g_strdup(file->file.path);
	g_hash_table_insert(set->by_inode, &program->file.id, program);
	g_hash_table_add(set->paths, program->path);
	g_strlcpy(entry.path, program->path, sizeof(entry.path));
	if (has_room(set, vm, file->id.size) && !write_full(set->list_fd, &entry, sizeof(entry))) {
		set->bytes += file->id.size;
		program->has_page = g_malloc0(file->id.size / FILE_PAGE + 1);
		copy_program(set, vm, program);
	}
	return program;
}

void pt_programs_complete(struct pt_programs *set, struct collected_vm *vm)
{
	struct pt_program *program;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, set->by_inode);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&program))
		if (program->has_page)
			copy_program(set, vm, program);
}
