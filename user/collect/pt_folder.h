/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The privileged side of "record --pt": it runs perf and makes the files that the worker fills.
 * Of what the worker writes it reads only the list of paths, and trusts none of them.
 */
#ifndef COLLECT_PT_FOLDER_H
#define COLLECT_PT_FOLDER_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "perfdata/output.h"

/* What the worker may ask for. The number is a VMM's pid, but for a program, where it is its own. */
enum pt_request {
	PT_SIDEBAND,
	PT_KALLSYMS,
	PT_KCORE,
	PT_MODULES,
	PT_PROGRAM,
	PT_STOP_PERF, /* gives no descriptor */
};

#define PT_NUMBER_BITS 28
#define PT_QUESTION(request, number) ((uint32_t)(request) << PT_NUMBER_BITS | (number))

/* An entry of the list: where a program belongs. */
struct pt_program_path {
	uint32_t vm_pid, number;
	char path[PATH_MAX];
};

struct pt_folder {
	struct perf_output output;
	pid_t perf; /* 0 once it has been waited for */
	int perf_fd; /* readable when perf has ended */
	int perf_status;
	int list_fd; /* the worker appends a struct pt_program_path for each program */
};

#define PT_FOLDER_CLOSED .perf_fd = -1, .list_fd = -1

/* Fails, with what is needed, on a host that cannot trace its guests. */
int pt_check_host(struct error *err);

/* @pids is of unsigned int, or NULL for the whole host. */
int pt_folder_start(struct pt_folder *folder, const char *path, const GArray *pids,
		    struct error *err);
/* Returns a descriptor or -errno. */
int pt_folder_serve(struct pt_folder *folder, uint32_t question, struct error *err);
/* Stops perf, puts all in its place, and gives the directory its name. */
int pt_folder_commit(struct pt_folder *folder, struct error *err);
void pt_folder_release(struct pt_folder *folder);

#endif
