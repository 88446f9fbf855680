// SPDX-License-Identifier: GPL-2.0
#include "collect/host_frames.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/scoped.h"
#include "collect/channel.h"
#include "symbols/elf_file.h"

struct host_function {
	uint64_t start, size;
	const char *name, *object;
};

struct vmm_map {
	uint64_t start, end, offset;
	char *identity, *path;
};

static void elf_file_free(gpointer file)
{
	elf_file_release(file);
	g_free(file);
}

void host_programs_init(struct host_programs *programs, int supervisor)
{
	programs->supervisor = supervisor;
	programs->functions = g_array_new(false, false, sizeof(struct host_function));
	programs->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, elf_file_free);
}

static void vmm_map_clear(gpointer data)
{
	struct vmm_map *map = data;

	g_free(map->identity);
	g_free(map->path);
}

static void add_line(GArray *maps, char *line)
{
	struct vmm_map map = {}, *added;
	int identity, identity_end, path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " r-xp %" SCNx64 " %n%*s %*u%n %n", &map.start,
		   &map.end, &map.offset, &identity, &identity_end, &path) != 3 ||
	    !path || !line[path])
		return;
	g_array_append_val(maps, map);
	added = &g_array_index(maps, struct vmm_map, maps->len - 1);
	added->identity = g_strndup(line + identity, identity_end - identity);
	added->path = g_strdup(g_strchomp(line + path));
}

/* What is known stays if the VMM has gone. */
static void read_maps(struct vmm_code *code)
{
	struct reply reply;
	int fd = channel_ask(code->programs->supervisor,
			     &(struct request){ REQUEST_MAPS, code->pid }, &reply);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	g_autofree char *line = NULL;
	size_t room = 0;

	code->read_at = g_get_monotonic_time();
	for (bool first = true; file && getline(&line, &room, file) > 0; first = false) {
		if (first)
			g_array_set_size(code->maps, 0);
		add_line(code->maps, line);
	}
	if (file)
		fclose(file);
}

/* A file that cannot be had is remembered as a closed one. */
static struct elf_file *open_file(struct vmm_code *code, const struct vmm_map *map)
{
	struct elf_file *file = g_hash_table_lookup(code->programs->files, map->identity);
	SCOPED_FD fd = -1;
	struct reply reply;
	struct error ignored;

	if (file)
		return file;
	file = g_new0(struct elf_file, 1);
	fd = channel_ask(code->programs->supervisor,
			 &(struct request){ REQUEST_MAPPED, code->pid, map->start, map->end },
			 &reply);
	if (fd >= 0)
		elf_file_open_fd(file, fd, map->path, &ignored);
	g_hash_table_insert(code->programs->files, g_strdup(map->identity), file);
	return file;
}

void vmm_code_init(struct vmm_code *code, struct host_programs *programs, pid_t pid, bool at_once)
{
	*code = (struct vmm_code){ programs, pid,
				   g_array_new(false, false, sizeof(struct vmm_map)) };
	g_array_set_clear_func(code->maps, vmm_map_clear);
	if (at_once)
		read_maps(code);
	for (guint i = 0; i < code->maps->len; i++)
		open_file(code, &g_array_index(code->maps, struct vmm_map, i));
}

void vmm_code_release(struct vmm_code *code)
{
	g_clear_pointer(&code->maps, g_array_unref);
}

static const struct vmm_map *find_map(const struct vmm_code *code, uint64_t addr)
{
	for (guint i = 0; i < code->maps->len; i++) {
		const struct vmm_map *map = &g_array_index(code->maps, struct vmm_map, i);

		if (addr >= map->start && addr < map->end)
			return map;
	}
	return NULL;
}

void vmm_code_name(struct vmm_code *code, struct profile *profile, struct frame *frame)
{
	const struct vmm_map *map;
	struct elf_file *file;

	if (!find_map(code, frame->addr) &&
	    (!code->read_at || g_get_monotonic_time() - code->read_at > G_USEC_PER_SEC))
		read_maps(code);
	map = find_map(code, frame->addr);
	if (!map)
		return;
	file = open_file(code, map);
	frame->object = profile_add_object(profile,
					   &(struct object){ profile_add_string(profile, map->path),
							     .build_id = file->build_id });
	frame->object_addr = frame->addr - map->start + map->offset;
	if (file->elf && elf_file_addr_of_offset(file, frame->object_addr, &frame->object_addr))
		symtab_name_frame(elf_file_symtab(file), frame->object_addr, profile, frame, NULL);
}

/* The module's answer takes a walk through a whole symbol table, so one does for a function. */
static const struct host_function *find_function(struct host_programs *programs,
						 struct session *session, uint64_t addr)
{
	char text[1024], *rest, *module;
	struct guestcc_name_host args = { sizeof(args), sizeof(text), addr, (uintptr_t)text };
	struct host_function function;

	for (guint i = 0; i < programs->functions->len; i++) {
		const struct host_function *known =
			&g_array_index(programs->functions, struct host_function, i);

		if (addr - known->start < known->size)
			return known;
	}
	if (ioctl(session->fd, GUESTCC_NAME_HOST, &args) || !(rest = strchr(text, '+')))
		return NULL;
	*rest = 0;
	function.start = addr - strtoul(rest + 1, &rest, 16);
	function.size = strtoul(rest + 1, &rest, 16);
	module = strchr(rest, '[');
	function.name = g_intern_string(text);
	function.object = g_intern_string(module ?: "[kernel.kallsyms]");
	return &g_array_index(g_array_prepend_val(programs->functions, function),
			      struct host_function, 0);
}

static void name_in_host_kernel(struct host_programs *programs, struct session *session,
				struct profile *profile, struct frame *frame)
{
	const struct host_function *function =
		find_function(programs, session, frame->addr - !!(frame->flags & FRAME_RETURN));

	if (!function)
		return;
	frame->name = profile_add_string(profile, function->name);
	frame->name_off = frame->addr - function->start;
	frame->object = profile_add_object(
		profile, &(struct object){ profile_add_string(profile, function->object) });
	frame->object_addr = frame->addr;
}

unsigned int host_frame_name(struct vmm_code *code, struct session *session,
			     struct profile *profile, struct frame *frame, uint32_t *ids)
{
	if (frame->space == SPACE_HOST_USER)
		vmm_code_name(code, profile, frame);
	else
		name_in_host_kernel(code->programs, session, profile, frame);
	*ids = profile_add_frame(profile, frame);
	return 1;
}
