// SPDX-License-Identifier: GPL-2.0
#include "cli/output.h"

#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/scoped.h"
#include "perfdata/file.h"
#include "recording/reader.h"

static bool starts_with(const char *path, bool (*is_magic)(const void *head, size_t len))
{
	SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char head[RECORDING_MAGIC_SIZE];

	return fd >= 0 && read(fd, head, sizeof(head)) == sizeof(head) &&
	       is_magic(head, sizeof(head));
}

/* A recording cannot be made again, and "-o" in place of "-i" is an easy slip. */
int output_check(const char *path, const char *input, struct error *err)
{
	struct stat to, from;

	if (!path || stat(path, &to) || !S_ISREG(to.st_mode))
		return 0;
	if (!stat(input, &from) && to.st_dev == from.st_dev && to.st_ino == from.st_ino)
		return fail(err, EINVAL, "%s is also the input; name another file with -o", path);
	if (starts_with(path, recording_has_magic))
		return fail(err, EEXIST, "%s is a recording; name another file with -o", path);
	return 0;
}

int output_open(struct output *out, const char *path, int mode, struct error *err)
{
	struct stat st = { .st_mode = S_IFREG | mode };
	int fd;

	*out = (struct output){ stdout };
	if (!path || !strcmp(path, "-"))
		return 0;
	out->path = path;
	if (!lstat(path, &st) && !S_ISREG(st.st_mode)) {
		fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
	} else {
		out->draft = g_strconcat(path, ".XXXXXX", NULL);
		fd = g_mkstemp_full(out->draft, O_RDWR | O_CLOEXEC, mode & st.st_mode);
	}
	out->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (out->stream)
		return 0;
	fd = fail_errno(err, "cannot create %s", path);
	g_clear_pointer(&out->draft, g_free);
	return fd;
}

/* A perf.data may be a recording too, so it is kept, as perf keeps it. */
static int put_in_place(const struct output *out)
{
	g_autofree char *old = g_strconcat(out->path, ".old", NULL);

	if (starts_with(out->path, perf_is_magic) && rename(out->path, old))
		return -1;
	return rename(out->draft, out->path);
}

int output_commit(struct output *out, struct error *err)
{
	bool failed;

	if (!out->path)
		return 0; /* main() checks standard output */
	failed = ferror(out->stream);
	if (fclose(g_steal_pointer(&out->stream)) || failed || (out->draft && put_in_place(out)))
		return fail_errno(err, "cannot write %s", out->path);
	g_clear_pointer(&out->draft, g_free);
	return 0;
}

void output_release(struct output *out)
{
	if (out->path && out->stream)
		fclose(out->stream);
	if (out->draft)
		unlink(out->draft);
	g_free(out->draft);
	*out = (struct output){};
}
