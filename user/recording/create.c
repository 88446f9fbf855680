// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/writer.h"

static int take_stdout(struct error *err)
{
	int fd;

	if (isatty(STDOUT_FILENO))
		return fail(err, EINVAL,
			    "a recording is not text; redirect it, or name a file with -o");
	fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? fail_errno(err, "cannot write to standard output") : fd;
}

/* Root must not be led through a link to truncate a file, or to leave one that others can read. */
static int open_stream(const char *path, struct error *err)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat st;

	if (fd < 0)
		return fail_errno(err, "cannot write to %s", path);
	if (!fstat(fd, &st) && (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode)))
		return fd;
	close(fd);
	return fail(err, EINVAL, "%s is a link or a disk; name a plain file or a pipe", path);
}

int recording_create(const char *path, struct error *err)
{
	g_autofree char *old = g_strconcat(path, ".old", NULL);
	struct stat st;
	int fd;

	if (!strcmp(path, "-"))
		return take_stdout(err);
	if (!lstat(path, &st)) {
		if (!S_ISREG(st.st_mode))
			return open_stream(path, err);
		/* An empty file is not worth the .old that it would replace. */
		if (st.st_size ? rename(path, old) : unlink(path))
			return fail_errno(err, "cannot keep %s as %s", path, old);
	}
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? fail_errno(err, "cannot create %s", path) : fd;
}
