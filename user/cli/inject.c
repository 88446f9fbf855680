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
	return ret ?: copy_kernels(s, &output, err) ?: perf_output_commit(&output, err);
}

static int inject_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	const struct name_options no_options = {};
	struct names no_names = { &no_options };
	SCOPED(perf_session) session = {};
	const char *input = "perf.data", *output = NULL;
	const struct opt opts[] = {
		OPT_STRING('i', "input", &input, "FILE", "the host's recording; default perf.data"),
		OPT_STRING('o', "output", &output, "FILE", "the file or directory to make"),
		OPTS_GUEST_DATA(&session),
		{},
	};
	int ret;

	options_parse_all(cmd, opts, argc, argv);
	if (!session.offsets.dry_run && (!output || !strcmp(output, "-")))
		usage_error(cmd, "name a file to make with -o");
	ret = perf_file_open(&session.file, input, err) ?:
		      perf_session_prepare(&session, &no_names, &stderr_notices, err);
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
