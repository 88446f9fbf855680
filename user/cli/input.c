// SPDX-License-Identifier: GPL-2.0
#include "cli/input.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/scoped.h"
#include "pt/samples.h"
#include "recording/reader.h"

static bool parse_moment(const char *text, struct moment *moment)
{
	moment->given = *text;
	moment->relative = *text == '+';
	return !*text || parse_seconds(text + moment->relative, &moment->ns);
}

int opt_set_time_range(const struct opt *opt, const char *arg, struct error *err)
{
	g_auto(GStrv) ends = g_strsplit(arg, ",", 0);
	struct filter *f = opt->into;

	if (g_strv_length(ends) != 2 || !parse_moment(ends[0], &f->start) ||
	    !parse_moment(ends[1], &f->end))
		return fail(err, EINVAL, "'%s' is not a range such as 812.5,814 or +2,+5 or +2,",
			    arg);
	if (f->end.given && f->start.relative == f->end.relative && f->start.ns > f->end.ns)
		return fail(err, EINVAL, "'%s' ends before it starts", arg);
	return 0;
}

int opt_set_itrace(const struct opt *opt, const char *arg, struct error *err)
{
	return arg ? itrace_parse(opt->into, arg, err) : 0;
}

int opt_add_guest_data(const struct opt *opt, const char *arg, struct error *err)
{
	return guest_data_parse(opt->into, arg, err);
}

int opt_set_offsets(const struct opt *opt, const char *arg, struct error *err)
{
	return known_offsets_parse(opt->into, arg ?: "", err);
}

static int input_open(const struct input *in, struct error *err)
{
	bool is_stdin = !strcmp(in->path, "-");
	int fd = is_stdin ? dup(STDIN_FILENO) : open(in->path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT && !strcmp(in->path, DEFAULT_RECORDING))
		return fail(
			err, ENOENT,
			"there is no %s here; make one with 'guestcc record', or name a file with -i",
			in->path);
	if (errno == EACCES)
		return fail(
			err, EACCES,
			"no permission to read %s; run as the user who recorded it, or chown it",
			in->path);
	return fail_errno(err, "cannot open %s", in->path);
}

static int input_decode_perf(struct input *in, int fd, const void *head, size_t len,
			     struct sink *sink, struct error *err)
{
	struct perf_session *session = &in->session;
	int ret = perf_file_open_fd(&session->file, in->path, fd, head, len, err) ?:
			  perf_session_prepare(session, &in->names, &stderr_notices, err);

	if (ret)
		return ret;
	if (in->read_session)
		return in->read_session(in, in->ctx, err);
	return samples_read(session, &in->profile, sink, err);
}

static int input_decode(struct input *in, int fd, struct sink *sink, struct error *err)
{
	uint8_t magic[RECORDING_MAGIC_SIZE];
	ssize_t len = read_full(fd, magic, sizeof(magic));

	if (len < 0 ? errno == EISDIR : perf_is_magic(magic, len))
		return input_decode_perf(in, fd, magic, MAX(len, 0), sink, err);
	if (len < 0)
		return fail_errno(err, "cannot read %s", in->path);
	if (!len)
		return fail(err, ENODATA, "%s is empty; record again", in->path);
	if (recording_has_magic(magic, len))
		return recording_read(fd, in->path, &in->profile, &in->names, sink, err);
	return fail(err, EINVAL, "%s is neither a guestcc recording nor a perf.data", in->path);
}

int input_read(struct input *in, struct sink *sink, struct error *err)
{
	SCOPED_FD fd = -1;
	int ret;

	in->path = in->path ?: DEFAULT_RECORDING;
	fd = input_open(in, err);
	if (fd < 0)
		return fd;
	ret = in->names.options ? 0 :
				  names_load(&in->names, &in->name_options, &stderr_notices, err);
	if (ret)
		return ret;
	ret = input_decode(in, fd, filter_attach(&in->filter, &in->profile, sink), err);
	if (in->names.named_unchecked && in->profile.vms.last > 1 && !in->filter.vms)
		notice(&stderr_notices,
		       "the files given named code by its address in every VM; pick theirs with --vm");
	if (in->filter.refused && !in->filter.passed)
		notice(&stderr_notices,
		       "no sample of %s passes the filters; 'guestcc script' shows what it holds",
		       in->path);
	return ret;
}

void input_release(struct input *in)
{
	perf_session_release(&in->session);
	names_release(&in->names);
	name_options_release(&in->name_options);
	filter_release(&in->filter);
	profile_release(&in->profile);
}
