/* SPDX-License-Identifier: GPL-2.0 */
/* What "perf record" would have written, on the host or in a guest. */
#ifndef GEN_RECORDER_H
#define GEN_RECORDER_H

#include "perfdata/writer.h"
#include "tracer.h"

#define FIRST_TSC 1000000000000ULL

struct recorder {
	/* The owner's settings. */
	const struct tracer *like; /* the settings of the trace, or NULL for a guest's recording */
	const struct guest_clock *guest;
	int cpu_count;
	bool per_thread, snapshot, user_only, has_samples, is_sideband;
	const char *omit; /* an ingredient to leave out, or NULL */

	struct perf_writer writer;
	const struct perf_event *event;
	struct perf_clock clock;
	GByteArray **tails; /* for each CPU, what the next snapshot repeats */
	FILE *file;
	char *path;
};

/* When and where a record is made. A @tsc of 0 is before the recording began. */
struct moment_on_cpu {
	uint64_t tsc;
	int cpu, pid, tid;
};

void recorder_open(struct recorder *r, const char *path);
void recorder_close(struct recorder *r);

void recorder_put(struct recorder *r, struct moment_on_cpu at, uint32_t type, uint16_t misc,
		  const void *body, size_t len, const char *text);
void recorder_kernel(struct recorder *r, uint64_t start, uint64_t len, const char *name);
void recorder_comm(struct recorder *r, struct moment_on_cpu at, const char *comm);
void recorder_mappings(struct recorder *r, struct moment_on_cpu at, const struct execution *run);
/* @other is the thread that comes next if @out, else the one before. */
void recorder_switch(struct recorder *r, struct moment_on_cpu at, bool out, int other_pid,
		     int other_tid);
void recorder_sample(struct recorder *r, struct moment_on_cpu at, uint16_t cpumode, uint64_t ip);
/* Takes the bytes that @t holds. */
void recorder_trace(struct recorder *r, struct tracer *t, int idx, int tid);

#endif
