// SPDX-License-Identifier: GPL-2.0
#include "perfdata/output.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/scoped.h"

int perf_output_open(struct perf_output *output, const char *path, struct error *err)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *dir = g_strconcat(whole, ".XXXXXX", NULL);
	struct stat st;

	if (!lstat(whole, &st) && !S_ISREG(st.st_mode))
		return fail(err, EEXIST,
			    "%s exists and is not a plain file; remove it or choose another name",
			    path);
	if (!mkdtemp(dir))
		return fail_errno(err, "cannot create %s", path);
	*output = (struct perf_output){ g_steal_pointer(&whole), dir,
					g_build_filename(dir, "data", NULL) };
	dir = NULL;
	return 0;
}

static int copy_file(const char *from, const char *to, struct error *err)
{
	SCOPED_FD in = open(from, O_RDONLY | O_CLOEXEC);
	SCOPED_FD out = in < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t len = -1;

	while (out >= 0 && (len = sendfile(out, in, NULL, 1 << 30)) > 0)
		;
	return len ? fail_errno(err, "cannot copy %s", from) : 0;
}

static int copy_tree(const char *from, const char *to, struct error *err)
{
	g_autoptr(GDir) entries = NULL;
	struct stat st;
	int ret = 0;

	if (lstat(from, &st) || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		return 0;
	if (S_ISREG(st.st_mode))
		return copy_file(from, to, err);
	entries = g_dir_open(from, 0, NULL);
	if (!entries || mkdir(to, 0700))
		return fail_errno(err, "cannot copy %s", from);
	for (const char *name; !ret && (name = g_dir_read_name(entries));) {
		g_autofree char *inner_from = g_build_filename(from, name, NULL);
		g_autofree char *inner_to = g_build_filename(to, name, NULL);

		ret = copy_tree(inner_from, inner_to, err);
	}
	return ret;
}

int perf_output_copy(struct perf_output *output, const char *from, const char *name,
		     struct error *err)
{
	g_autofree char *to = g_build_filename(output->dir, name, NULL);

	return copy_tree(from, to, err);
}

static bool has_only_data(const struct perf_output *output)
{
	g_autoptr(GDir) entries = g_dir_open(output->dir, 0, NULL);

	return entries && g_dir_read_name(entries) && !g_dir_read_name(entries) &&
	       g_file_test(output->data, G_FILE_TEST_IS_REGULAR);
}

int perf_output_commit(struct perf_output *output, struct error *err)
{
	if (has_only_data(output))
		return rename(output->data, output->path) ?
			       fail_errno(err, "cannot create %s", output->path) :
			       0;
	/* A directory cannot be renamed over a file. After the exchange, the release removes the file. */
	if (rename(output->dir, output->path) &&
	    (errno != ENOTDIR ||
	     renameat2(AT_FDCWD, output->dir, AT_FDCWD, output->path, RENAME_EXCHANGE)))
		return fail_errno(err, "cannot create %s", output->path);
	return 0;
}

static int remove_entry(const char *path, const struct stat *st, int kind, struct FTW *where)
{
	return remove(path);
}

void perf_output_release(struct perf_output *output)
{
	if (output->dir)
		nftw(output->dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	g_clear_pointer(&output->path, g_free);
	g_clear_pointer(&output->dir, g_free);
	g_clear_pointer(&output->data, g_free);
}
