// SPDX-License-Identifier: GPL-2.0
#include "pt/inject.h"

#include <sys/stat.h>

#include "base/scoped.h"
#include "cli/input.h"
#include "perfdata/output.h"
#include "perfdata/sideband.h"

static bool is_part_of(const struct perf_file *file, const struct stat *st)
{
	for (unsigned int i = 0; i < file->parts->len; i++) {
		struct stat part;

		if (!fstat(g_array_index(file->parts, struct perf_part, i).fd, &part) &&
		    part.st_dev == st->st_dev && part.st_ino == st->st_ino)
			return true;
	}
	return false;
}

static bool is_input(const struct perf_session *s, const char *path)
{
	struct stat st;

	if (stat(path, &st))
		return false;
	for (unsigned int i = 0; s->guests && i < s->guests->len; i++)
		if (is_part_of(&((struct guest_data *)s->guests->pdata[i])->file, &st))
			return true;
	return is_part_of(&s->file, &st);
}

static int copy_kernels(const struct perf_session *s, struct perf_output *output, struct error *err)
{
	g_autoptr(GDir) entries = s->file.dir ? g_dir_open(s->file.dir, 0, NULL) : NULL;
	int ret = 0;

	for (const char *name; !ret && entries && (name = g_dir_read_name(entries));) {
		g_autofree char *from = g_build_filename(s->file.dir, name, NULL);

		if (g_str_has_prefix(name, "kcore_dir") || !strcmp(name, SIDEBAND_MOUNT))
			ret = perf_output_copy(output, from, name, err);
	}
	for (unsigned int i = 0; !ret && s->guests && i < s->guests->len; i++) {
		const struct guest_data *guest = s->guests->pdata[i];
		g_autofree char *from = g_build_filename(guest->path, "kcore_dir", NULL);
		g_autofree char *name = g_strdup_printf("kcore_dir__%d", guest->pid);

		ret = perf_output_copy(output, from, name, err);
	}
	return ret;
}

/* Returns how many. The user's own cache is no place for what a guest claims to be a build. */
static int cache_programs(struct perf_session *s, int32_t pid, const struct perf_output *output,
			  struct error *err)
{
	struct perf_dso *dso;
	GHashTableIter iter;
	int count = 0;

	g_hash_table_iter_init(&iter, perf_machines_find_guest(&s->machines, pid)->dsos);
	while (g_hash_table_iter_next(&iter, (void **)&dso, NULL)) {
		g_autofree char *relative = NULL, *path = NULL, *folder = NULL;
		size_t len;
		const uint8_t *bytes =
			dso->build_id.len ? perf_images_code(&s->images, dso, 0, &len) : NULL;

		if (!bytes || !dso->image->is_guests_own)
			continue;
		relative = perf_cache_path(&dso->build_id);
		path = g_build_filename(output->dir, PERF_CACHE_NAME, relative, NULL);
		folder = g_path_get_dirname(path);
		if (g_mkdir_with_parents(folder, 0700) ||
		    !g_file_set_contents_full(path, (const char *)bytes, len,
					      G_FILE_SET_CONTENTS_NONE, 0600, NULL))
			return fail_errno(err, "cannot copy %s", dso->path);
		count++;
	}
	return count;
}

static int finish_output(struct perf_session *s, struct perf_output *output, const char *path,
			 struct error *err)
{
	int ret = copy_kernels(s, output, err);
	bool has_programs = false;

	for (unsigned int i = 0; ret >= 0 && s->guests && i < s->guests->len; i++) {
		ret = cache_programs(s, ((struct guest_data *)s->guests->pdata[i])->pid, output,
				     err);
		has_programs |= ret > 0;
	}
	if (ret >= 0)
		ret = perf_output_commit(output, err);
	if (!ret && has_programs)
		notice(s->notices,
		       "perf finds the guests' programs with: perf --buildid-dir %s/" PERF_CACHE_NAME
		       " script -i %s",
		       path, path);
	return ret;
}

static int write_output(struct perf_session *s, const char *path, struct error *err)
{
	SCOPED(perf_output) output = {};
	FILE *out;
	int ret;

	if (is_input(s, path))
		return fail(err, EINVAL,
			    "%s is an input, and inputs are never changed; choose another name",
			    path);
	ret = perf_output_open(&output, path, err);
	if (ret)
		return ret;
	umask(077);
	out = fopen(output.data, "we");
	if (!out)
		return fail_errno(err, "cannot create %s", path);
	ret = inject_write(s, out, path, err);
	if (fclose(out) && !ret)
		ret = fail_errno(err, "cannot write %s", path);
	return ret ?: finish_output(s, &output, path, err);
}

static int inject_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct name_options where = {};
	struct names names = { &where };
	SCOPED(perf_session) session = {};
	const char *input = "perf.data", *output = NULL;
	const struct opt opts[] = {
		OPT_STRING('i', "input", &input, "FILE", "the host's recording; default perf.data"),
		OPT_STRING('o', "output", &output, "FILE", "the file or directory to make"),
		OPTS_GUEST_DATA(&session),
		OPT_STRING(0, "guestmount", &where.guestmount, "DIR",
			   "take the guests' programs from DIR/VMM-PID"),
		{},
	};
	int ret;

	options_parse_all(cmd, opts, argc, argv);
	if (!session.offsets.dry_run && (!output || !strcmp(output, "-")))
		usage_error(cmd, "name a file to make with -o");
	ret = perf_file_open(&session.file, input, err) ?:
		      perf_session_prepare(&session, &names, &stderr_notices, err);
	if (ret)
		return ret;
	inject_report_offsets(&session);
	return session.offsets.dry_run ? 0 : write_output(&session, output, err);
}

COMMAND(inject, .summary = "put guests' recordings into the host's perf.data, on its clock",
	.usage = "-i HOST -o OUT [--guest-data=PATH,PID[,OFFSET[,SCALE]]]...",
	.examples = "guestcc inject -i host.data -o both.data --guest-data=guest.data,4242\n"
		    "guestcc inject -i host.data --vm-time-correlation=dry-run\n",
	.run = inject_run);
