// SPDX-License-Identifier: GPL-2.0
#include "cli/rotate.h"

#include <sys/mman.h>

#include "base/scoped.h"
#include "export/export.h"
#include "recording/reader.h"

#define STAMP_PATTERN "[0-9]{8}T[0-9]{6}\\.[0-9]{3}Z"

static const char *suffix_of(const struct rotation *r)
{
	return r->pprof ? ".pb.gz" : "";
}

static int by_name(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Earlier runs' files count too, but nothing that we would not have given that name. */
static void prune(const struct rotation *r, const char *newest)
{
	g_autofree char *folder = g_path_get_dirname(r->path);
	g_autofree char *base = g_regex_escape_string(basename(r->path), -1);
	g_autofree char *suffix = g_regex_escape_string(suffix_of(r), -1);
	g_autofree char *pattern = g_strconcat("^", base, "\\." STAMP_PATTERN, suffix, "\\z", NULL);
	g_autoptr(GRegex) ours = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

	/* The newest is spared by name, for the clock may have been set back. */
	for (const char *name; ours && dir && (name = g_dir_read_name(dir));)
		if (g_regex_match(ours, name, 0, NULL) && strcmp(name, basename(newest)) != 0)
			g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
	g_ptr_array_sort(paths, by_name);
	for (unsigned int i = 0; i + r->keep <= paths->len; i++)
		unlink(paths->pdata[i]);
}

static int publish(struct rotation *r, struct error *err)
{
	g_autoptr(GDateTime) began = g_date_time_new_from_unix_utc(r->began_us / G_USEC_PER_SEC);
	g_autofree char *stamp = g_date_time_format(began, "%Y%m%dT%H%M%S");
	g_autofree char *name = g_strdup_printf("%s.%s.%03dZ%s", r->path, stamp,
						(int)(r->began_us / 1000 % 1000), suffix_of(r));

	fd_release(&r->fd);
	if (rename(r->part, name))
		return fail_errno(err, "cannot rename %s", r->part);
	prune(r, name);
	return 0;
}

static int create_part(struct rotation *r, struct error *err)
{
	r->began_us = g_get_real_time();
	return recording_create(r->part, err);
}

static int begin_period(struct rotation *r, int fd, struct recording_writer *w,
			const struct profile *profile, struct error *err)
{
	if (fd < 0)
		return fd;
	r->fd = fd;
	r->began_us = g_get_real_time();
	if (r->pprof && (r->scratch = memfd_create("period", MFD_CLOEXEC)) < 0)
		return fail_errno(err, "no memory for a period's samples");
	recording_writer_release(w);
	return recording_writer_start(w, profile, r->pprof ? r->scratch : fd, r->part, err);
}

int rotation_start(struct rotation *r, const char *path, struct recording_writer *w,
		   const struct profile *profile, struct error *err)
{
	r->path = path;
	r->part = g_strconcat(path, ".part", NULL);
	r->due_ns = r->period_ns;
	return begin_period(r, create_part(r, err), w, profile, err);
}

int rotation_serve(struct rotation *r, struct error *err)
{
	return publish(r, err) ?: create_part(r, err);
}

/* After a failure the last file keeps the name that says it is not whole. */
int rotation_stop(struct rotation *r, int ret, struct error *err)
{
	return ret ?: publish(r, err);
}

/* The collector empties its profile as it likes, so the period is read back into one of its own. */
static int convert_to_pprof(struct rotation *r, struct error *err)
{
	SCOPED(profile) profile = {};
	SCOPED(tally) tally = {};
	struct export_job job = { &tally, "guestcc", .epoch_ns = r->began_us * 1000 };
	bool failed;
	int ret;

	tally_start(&tally, &profile, false);
	lseek(r->scratch, RECORDING_MAGIC_SIZE, SEEK_SET);
	ret = recording_read(r->scratch, r->part, &profile, &(struct names){ 0 }, &tally.sink, err);
	if (ret)
		return ret;
	tally_choose_main(&tally);
	job.out = fdopen(dup(r->fd), "w");
	if (!job.out)
		return fail_errno(err, "cannot write %s", r->part);
	ret = export_pprof(&job, err);
	failed = ferror(job.out);
	return fclose(job.out) || failed ? fail_errno(err, "cannot write %s", r->part) : ret;
}

int rotation_end_period(struct rotation *r, struct recording_writer *w, struct error *err)
{
	int ret = recording_writer_finish(w, err) ?: r->pprof ? convert_to_pprof(r, err) : 0;

	r->bytes += lseek(r->fd, 0, SEEK_CUR);
	fd_release(&r->scratch);
	fd_release(&r->fd);
	return ret;
}

int rotation_progress(struct rotation *r, struct collect_client *client, struct recording_writer *w,
		      uint64_t elapsed_ns, struct error *err)
{
	int ret;

	if (!r->period_ns || elapsed_ns < r->due_ns)
		return 0;
	r->due_ns = (elapsed_ns / r->period_ns + 1) * r->period_ns;
	ret = rotation_end_period(r, w, err);
	if (!ret)
		ret = begin_period(r, collect_ask(client, 0, err), w, w->profile, err);
	return ret ?: COLLECT_FORGET;
}

void rotation_release(struct rotation *r)
{
	fd_release(&r->fd);
	fd_release(&r->scratch);
	g_free(r->part);
}
