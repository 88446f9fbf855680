// SPDX-License-Identifier: GPL-2.0
#include "collect/pt_folder.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "base/io.h"
#include "base/scoped.h"
#include "perfdata/sideband.h"

#define PERF_FOLDER "perf" /* perf insists on making its directory itself */
#define PROGRAM_NAME "program-%u"

int pt_check_host(struct error *err)
{
	g_autofree char *mode = NULL;

	if (access("/sys/bus/event_source/devices/intel_pt", F_OK))
		return fail(
			err, ENOTSUP,
			"this host has no Intel PT; --pt needs an Intel CPU from Broadwell on, outside any VM that hides it; without --pt, record samples on any CPU");
	if (g_file_get_contents("/sys/module/kvm_intel/parameters/pt_mode", &mode, NULL, NULL) &&
	    *mode != '0')
		return fail(
			err, ENOTSUP,
			"KVM gives Intel PT to its guests, so the host cannot trace them; load kvm_intel with pt_mode=0");
	return 0;
}

/* The collector blocks the signals that end perf, and a child would inherit that. */
static int spawn(struct pt_folder *folder, char *const *argv)
{
	posix_spawnattr_t attr;
	sigset_t signals;
	int ret;

	posix_spawnattr_init(&attr);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attr, &signals);
	sigaddset(&signals, SIGINT);
	posix_spawnattr_setsigdefault(&attr, &signals);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	ret = posix_spawnp(&folder->perf, argv[0], NULL, &attr, argv, environ);
	posix_spawnattr_destroy(&attr);
	return ret;
}

static int start_perf(struct pt_folder *folder, const GArray *pids, struct error *err)
{
	g_autofree char *path = g_build_filename(folder->output.dir, PERF_FOLDER, NULL);
	g_autoptr(GString) target = g_string_new(pids ? "--pid=" : "--all-cpus");
	int ret;

	for (unsigned int i = 0; pids && i < pids->len; i++)
		g_string_append_printf(target, "%s%u", i ? "," : "",
				       g_array_index(pids, unsigned int, i));
	ret = spawn(folder, (char *const[]){ "perf", "record", "--event=intel_pt//",
					     "--mmap-pages=,64M", "--kcore", "--switch-events",
					     target->str, "--output", path, NULL });
	if (ret)
		return fail(err, ret,
			    "cannot run perf, which records the trace: %s; install linux-perf",
			    strerror(ret));
	folder->perf_fd = pidfd_open(folder->perf, 0);
	return folder->perf_fd < 0 ? fail_errno(err, "cannot watch perf") : 0;
}

int pt_folder_start(struct pt_folder *folder, const char *path, const GArray *pids,
		    struct error *err)
{
	folder->list_fd = memfd_create("programs", MFD_CLOEXEC);
	if (folder->list_fd < 0)
		return fail_errno(err, "cannot make the list of programs");
	return perf_output_open(&folder->output, path, err) ?: start_perf(folder, pids, err);
}

static void stop_perf(struct pt_folder *folder)
{
	if (!folder->perf)
		return;
	kill(folder->perf, SIGINT);
	TEMP_FAILURE_RETRY(waitpid(folder->perf, &folder->perf_status, 0));
	folder->perf = 0;
}

/* Returns the whole path, for g_free(). */
static char *make_way(const struct pt_folder *folder, const char *name)
{
	char *path = g_build_filename(folder->output.dir, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	g_mkdir_with_parents(parent, 0700);
	return path;
}

int pt_folder_serve(struct pt_folder *folder, uint32_t question, struct error *err)
{
	static const char *const names[] = {
		[PT_SIDEBAND] = SIDEBAND_PREFIX "%u", [PT_KALLSYMS] = "kcore_dir__%u/kallsyms",
		[PT_KCORE] = "kcore_dir__%u/kcore",   [PT_MODULES] = "kcore_dir__%u/modules",
		[PT_PROGRAM] = PROGRAM_NAME,
	};
	uint32_t request = question >> PT_NUMBER_BITS;
	g_autofree char *name = NULL, *path = NULL;
	int fd;

	if (request >= PT_STOP_PERF) {
		stop_perf(folder);
		return -ESRCH;
	}
	name = g_strdup_printf(names[request], question & ((1 << PT_NUMBER_BITS) - 1));
	path = make_way(folder, name);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	return fd < 0 ? fail_errno(err, "cannot create %s", path) : fd;
}

/* The directory is ours alone and holds no links, so only ".." could lead out of it. */
static void place_program(const struct pt_folder *folder, const struct pt_program_path *entry)
{
	g_autofree char *from =
		g_strdup_printf("%s/" PROGRAM_NAME, folder->output.dir, entry->number);
	g_autofree char *name = g_strdup_printf(SIDEBAND_MOUNT "/%u/%.*s", entry->vm_pid,
						(int)sizeof(entry->path), entry->path);
	g_autofree char *to = strstr(name, "/../") ? NULL : make_way(folder, name);

	if (!to || renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		unlink(from);
}

static int take_from_perf(const struct pt_folder *folder, const char *name)
{
	g_autofree char *from = g_build_filename(folder->output.dir, PERF_FOLDER, name, NULL);
	g_autofree char *to = g_build_filename(folder->output.dir, name, NULL);

	return rename(from, to);
}

int pt_folder_commit(struct pt_folder *folder, struct error *err)
{
	g_autofree char *perfs = g_build_filename(folder->output.dir, PERF_FOLDER, NULL);
	struct pt_program_path entry;
	int status;

	stop_perf(folder);
	status = folder->perf_status;
	if ((WIFEXITED(status) ? WEXITSTATUS(status) :
				 WTERMSIG(status) != SIGINT && WTERMSIG(status) != SIGTERM) ||
	    take_from_perf(folder, "data"))
		return fail(err, EIO, "perf failed to record the trace; see its message above");
	take_from_perf(folder, "kcore_dir");
	rmdir(perfs);
	lseek(folder->list_fd, 0, SEEK_SET);
	while (read_full(folder->list_fd, &entry, sizeof(entry)) == sizeof(entry))
		place_program(folder, &entry);
	return perf_output_commit(&folder->output, err);
}

void pt_folder_release(struct pt_folder *folder)
{
	stop_perf(folder);
	fd_release(&folder->perf_fd);
	fd_release(&folder->list_fd);
	perf_output_release(&folder->output);
}
