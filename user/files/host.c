// SPDX-License-Identifier: GPL-2.0
#include "files/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/scoped.h"
#include "files/debug_path.h"
#include "files/debuginfod.h"

#define DISK_SIZE_MIN (64 << 10) /* below an empty qcow2 image with the usual clusters */
#define LIVE_DOWNLOAD_S 10

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

/*
 * Opening a device or a FIFO can act or block, so files are first taken with O_PATH, and looked at.
 * O_NONBLOCK keeps a lease from delaying the open. No lock is taken.
 */
static int reopen(int handle, bool may_be_block)
{
	struct stat status;
	char path[32];
	int fd;

	if (handle < 0 || fstat(handle, &status))
		return -ENOENT;
	if (!S_ISREG(status.st_mode) && !(may_be_block && S_ISBLK(status.st_mode)))
		return -EINVAL;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	return fd;
}

static int open_regular(const char *path)
{
	SCOPED_FD handle = open(path, O_PATH | O_CLOEXEC);

	return reopen(handle, false);
}

/* Links and ".." resolve as if @folder were the root, as they would in the guest. */
static int open_inside(const char *folder, const char *path, int folder_flags)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	SCOPED_FD root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC | folder_flags);
	SCOPED_FD handle = root < 0 ? -1 : syscall(SYS_openat2, root, path, &how, sizeof(how));
	struct statfs fs;

	/* Reading a file of a mounted /proc or /sys can block, or consume what it returns. */
	if (handle >= 0 &&
	    (fstatfs(handle, &fs) || fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
	     fs.f_type == TRACEFS_MAGIC || fs.f_type == DEBUGFS_MAGIC))
		return -EINVAL;
	return reopen(handle, false);
}

/* Once the VMM is gone, each folder that is named by a pid may be the VM's. */
static int open_in_pid_folder(const char *folder, uint32_t index, const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		g_autofree char *own = g_build_filename(folder, name, NULL);

		if (!name[strspn(name, "0123456789")] && !index--)
			return open_inside(own, path, O_NOFOLLOW);
	}
	return -ERANGE;
}

/* If @folder is itself a guest's root, a link in it with a pid's name is the guest's work. */
static int open_in_guestmount(const char *folder, pid_t pid, uint32_t index, const char *path)
{
	g_autofree char *own = g_strdup_printf("%s/%d", folder, pid);

	if (index)
		return pid ? -ERANGE : open_in_pid_folder(folder, index - 1, path);
	if (pid && g_file_test(own, G_FILE_TEST_IS_DIR))
		return open_inside(own, path, O_NOFOLLOW);
	return open_inside(folder, path, 0);
}

/* The link's own mode tells how the VMM opened the file. A log is only written, and RAM is unlinked. */
static bool is_disk(int folder, const char *name, struct stat *status)
{
	char target[8] = "";

	if (fstatat(folder, name, status, AT_SYMLINK_NOFOLLOW) || !(status->st_mode & S_IRUSR) ||
	    readlinkat(folder, name, target, sizeof(target) - 1) < 0 || target[0] != '/' ||
	    !strcmp(target, "/memfd:") || fstatat(folder, name, status, 0))
		return false;
	return S_ISBLK(status->st_mode) ||
	       (S_ISREG(status->st_mode) && status->st_size >= DISK_SIZE_MIN);
}

/* QEMU may have one image open twice. */
static bool is_new(GArray *seen, const struct stat *status)
{
	for (unsigned int i = 0; i < seen->len; i++) {
		const struct stat *old = &g_array_index(seen, struct stat, i);

		if (old->st_dev == status->st_dev && old->st_ino == status->st_ino)
			return false;
	}
	g_array_append_val(seen, *status);
	return true;
}

static int open_disk(pid_t pid, uint32_t index, struct open_reply *reply)
{
	g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(struct stat));
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
	g_autoptr(DIR) fds = opendir(path);
	const struct dirent *entry;
	struct stat status;

	/* cppcheck-suppress readdirCalled ; no other thread has this stream */
	while (fds && (entry = readdir(fds))) {
		SCOPED_FD handle = -1;

		if (!is_disk(dirfd(fds), entry->d_name, &status) || !is_new(seen, &status) ||
		    seen->len <= index)
			continue;
		memset(reply->name, 0, sizeof(reply->name));
		if (readlinkat(dirfd(fds), entry->d_name, reply->name, sizeof(reply->name) - 1) < 0)
			return -errno;
		handle = openat(dirfd(fds), entry->d_name, O_PATH | O_CLOEXEC);
		return reopen(handle, true);
	}
	return -ERANGE;
}

/* Debug packages, Fedora's links to its programs, and what "perf buildid-cache" keeps. */
static int open_by_build_id(const struct build_id *id, uint32_t index)
{
	g_autofree char *cache = g_build_filename(g_get_home_dir(), ".debug", NULL);
	const char *const places[][2] = {
		{ "/usr/lib/debug", ".debug" },
		{ "/usr/lib", "" },
		{ cache, "/elf" },
		{ cache, "/debug" },
	};
	g_autofree char *path = NULL;

	if (index >= G_N_ELEMENTS(places))
		return -ERANGE;
	path = debug_path(places[index][0], id, places[index][1]);
	return open_regular(path);
}

static int answer(struct opener *opener, const struct open_request *request,
		  struct open_reply *reply)
{
	struct host_files *host = (struct host_files *)opener;
	const struct host_options *options = &host->options;
	pid_t pid = GPOINTER_TO_INT(g_hash_table_lookup(host->pids, GUINT_TO_POINTER(request->vm)));
	uint32_t index = request->index;

	if (!memchr(request->path, 0, sizeof(request->path)) ||
	    request->build_id.len > BUILD_ID_MAX)
		return -EINVAL;
	if (request->kind == OPEN_DISK && pid)
		return open_disk(pid, index, reply);
	if (request->kind == OPEN_GUESTMOUNT && options->guestmount)
		return open_in_guestmount(options->guestmount, pid, index, request->path);
	if (request->kind == OPEN_SYMFS && options->symfs)
		return open_inside(options->symfs, request->path, 0);
	if (request->kind == OPEN_ELF && options->elfs &&
	    index < g_strv_length((char **)options->elfs))
		return open_regular(options->elfs[index]);
	if (request->kind == OPEN_HOST && request->build_id.len)
		return open_by_build_id(&request->build_id, index);
	if (request->kind == OPEN_DEBUGINFOD && options->debuginfod && request->build_id.len)
		return debuginfod_open(&request->build_id, index, pid ? LIVE_DOWNLOAD_S : 0);
	return -ERANGE;
}

void host_files_init(struct host_files *host, const struct host_options *options)
{
	*host = (struct host_files){ { answer }, *options, g_hash_table_new(NULL, NULL) };
}

void host_files_release(struct host_files *host)
{
	g_clear_pointer(&host->pids, g_hash_table_unref);
}

void host_files_set_vmm(struct host_files *host, uint32_t vm, pid_t pid)
{
	if (pid)
		g_hash_table_insert(host->pids, GUINT_TO_POINTER(vm), GINT_TO_POINTER(pid));
	else
		g_hash_table_remove(host->pids, GUINT_TO_POINTER(vm));
}
