// SPDX-License-Identifier: GPL-2.0
/*
 * Plays the VMM, by keeping disks open, and the collector, by asking about one guest file.
 *
 *   probe OPTIONS cat		the bytes of the first copy that counts
 *   probe OPTIONS text		the file as binaries_read_text() gives it
 *   probe OPTIONS name ADDR...	a line for each address: its frames, outermost first
 *   probe OPTIONS rule ADDR...	the kind of its rule
 *   probe OPTIONS report ADDR	as "name", for a nameless frame of a recording
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "files/fake_ram.h"
#include "files/files.h"
#include "files/host.h"
#include "symbols/names.h"

static char **disks, **elfs, *ran, *path, *uuid;
static struct host_options options;
static int64_t inode, generation;
static int percent = -1, debuginfod;

static const GOptionEntry entries[] = {
	{ "disk", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &disks },
	{ "elf", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &elfs },
	{ "guestmount", 0, 0, G_OPTION_ARG_FILENAME, &options.guestmount },
	{ "symfs", 0, 0, G_OPTION_ARG_FILENAME, &options.symfs },
	{ "debuginfod", 0, 0, G_OPTION_ARG_NONE, &debuginfod },
	{ "ran", 0, 0, G_OPTION_ARG_FILENAME, &ran, "what the guest has: gives build id and size" },
	{ "resident", 0, 0, G_OPTION_ARG_INT, &percent, "the first page and this percentage" },
	{ "path", 0, 0, G_OPTION_ARG_FILENAME, &path },
	{ "uuid", 0, 0, G_OPTION_ARG_FILENAME, &uuid },
	{ "inode", 0, 0, G_OPTION_ARG_INT64, &inode },
	{ "generation", 0, 0, G_OPTION_ARG_INT64, &generation },
	{}
};

static void say(void *ctx, const char *line)
{
	fprintf(stderr, "%s\n", line);
}

static unsigned int write_copy(void *ctx, const struct source *source, const struct elf_head *head)
{
	struct excerpt all = {};
	bool whole = source_copy(source, 0, source->size, &all) && !all.holes;

	if (whole)
		fwrite(all.bytes, 1, all.size, stdout);
	excerpt_release(&all);
	return whole ? 0 : FILES_WANT_PROGRAM;
}

static void print_frames(const struct profile *profile, const uint32_t *ids, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		const struct frame *frame = profile_frame(profile, ids[i]);

		if (frame->flags & FRAME_UNNAMED)
			printf("+%#" PRIx64, frame->addr - frame->name_off);
		else
			printf("%s%s", i ? ";" : "",
			       frame->name ? profile_string(profile, frame->name) : "?");
	}
	putchar('\n');
}

static void name(struct binary *binary, uint64_t addr)
{
	SCOPED(profile) profile = {};
	uint32_t ids[BINARY_FRAMES_MAX];

	print_frames(&profile, ids,
		     binary_frames(binary, &profile, &(struct frame){ addr, addr }, ids));
}

static int report(const struct guest_file *file, uint64_t addr)
{
	struct name_options given = { .guestmount = options.guestmount };
	SCOPED(profile) profile = {};
	struct object object = { profile_add_string(&profile, file->path),
				 .build_id = file->build_id };
	struct frame frame = { addr, addr, profile_add_object(&profile, &object) };
	uint32_t ids[NAMES_FRAMES_MAX];
	SCOPED(names) names = {};
	struct error err;

	if (names_load(&names, &given, NULL, &err))
		return 2;
	print_frames(&profile, ids, names_add_frames(&names, &profile, &frame, ids));
	return 0;
}

static int ask(struct opener *opener, const struct guest_file *file, char **words)
{
	static const char *const kinds[] = { "none", "stop", "root", "call", "signal", "trap" };
	struct notices notices = { say };
	struct binaries *set = binaries_new(opener, &notices, true);
	struct binary *binary = binaries_find(set, file);
	g_autofree char *text = NULL;
	size_t len = 0;

	if (!strcmp(words[0], "text"))
		text = binaries_read_text(set, file, &len);
	else if (binary_is_wanting(binary))
		binary_load(binary, file);
	if (text)
		fwrite(text, 1, len, stdout);
	for (char **word = words + 1; *word; word++) {
		uint64_t addr = strtoull(*word, NULL, 16);

		if (!strcmp(words[0], "name"))
			name(binary, addr);
		else
			puts(kinds[binary_rule(binary, addr) ? binary_rule(binary, addr)->kind :
							       0]);
	}
	binaries_free(set);
	return 0;
}

static struct guest_file describe(struct fake_ram *ram)
{
	struct guest_file file;
	unsigned int digits = 0;

	ram->percent = 100;
	file = fake_ram_file(ram, path);
	ram->percent = percent;
	if (percent < 0)
		file.read_page = NULL;
	file.vm = 1;
	file.inode = inode;
	file.generation = generation;
	for (const char *c = uuid; c && *c && digits < 32; c++) {
		if (*c != '-') {
			file.fs_uuid[digits / 2] |= g_ascii_xdigit_value(*c)
						    << (digits % 2 ? 0 : 4);
			digits++;
		}
	}
	return file;
}

int main(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	struct fake_ram ram = {};
	struct host_files host;
	struct guest_file file;
	struct files files;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, NULL) || argc < 2 || !ran ||
	    !g_file_get_contents(ran, (char **)&ram.bytes, &ram.size, NULL))
		return 2;
	for (char **disk = disks; disk && *disk; disk++) {
		/* cppcheck-suppress leakReturnValNotUsed ; as a VMM does */
		if (open(*disk, O_RDONLY) < 0)
			return 2;
	}
	options.debuginfod = debuginfod;
	options.elfs = (const char *const *)elfs;
	host_files_init(&host, &options);
	host_files_set_vmm(&host, 1, getpid());
	file = describe(&ram);
	if (!strcmp(argv[1], "report") && argc > 2)
		return report(&file, strtoull(argv[2], NULL, 16));
	if (strcmp(argv[1], "cat"))
		return ask(&host.opener, &file, argv + 1);
	files_init(&files, &host.opener);
	return !!files_search(&files, &file, write_copy, NULL);
}
