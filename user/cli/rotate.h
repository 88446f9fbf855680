/* SPDX-License-Identifier: GPL-2.0 */
/*
 * "record --rotate": a file for each period. It is written as PATH.part and gets its name,
 * PATH.TIME, only when it is whole, so that whatever ships the files never sees half of one.
 */
#ifndef CLI_ROTATE_H
#define CLI_ROTATE_H

#include "cli/options.h"
#include "collect/collect.h"
#include "recording/writer.h"

struct rotation {
	uint64_t period_ns; /* 0: no rotation */
	unsigned int keep;
	bool pprof;

	const char *path;
	char *part;
	int fd; /* of @part */
	int scratch; /* the period's recording in memory, when the file is to be pprof */
	int64_t began_us; /* by the wall clock */
	uint64_t due_ns, bytes;
};

#define ROTATION_DEFAULTS .keep = 100, .fd = -1, .scratch = -1

/* clang-format off */
#define OPTS_ROTATION(r) \
	OPT_HEADING("Continuous recording"), \
	OPT_SECONDS(0, "rotate", &(r)->period_ns, "write a file FILE.TIME for each period"), \
	OPT_UINT(0, "keep", &(r)->keep, 1, INT32_MAX, "N", "delete all but the newest N of them (100)"), \
	OPT_FLAG(0, "pprof", &(r)->pprof, "write them as pprof, FILE.TIME.pb.gz")
/* clang-format on */

/* With privileges: the collect_client's start, serve and stop. */
int rotation_start(struct rotation *r, const char *path, struct recording_writer *w,
		   const struct profile *profile, struct error *err);
int rotation_serve(struct rotation *r, struct error *err);
int rotation_stop(struct rotation *r, int ret, struct error *err);

/* In the worker. Returns COLLECT_FORGET when it has begun a new file. */
int rotation_progress(struct rotation *r, struct collect_client *client, struct recording_writer *w,
		      uint64_t elapsed_ns, struct error *err);
int rotation_end_period(struct rotation *r, struct recording_writer *w, struct error *err);

void rotation_release(struct rotation *r);

#endif
