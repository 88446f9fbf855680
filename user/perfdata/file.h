/* SPDX-License-Identifier: GPL-2.0 */
/* An open perf.data, in file, pipe or directory form: all that it says but its records. */
#ifndef PERFDATA_FILE_H
#define PERFDATA_FILE_H

#include <glib.h>

#include "base/buildid.h"
#include "base/cursor.h"
#include "base/error.h"
#include "perfdata/format.h"

struct perf_event {
	struct perf_event_attr attr; /* cut or zero-extended to the size that we know */
	char *name;
	GArray *ids; /* uint64_t */
	unsigned int index;
};

/* One descriptor of an event: its CPU or thread, and its guest if it was injected. */
struct perf_id {
	uint64_t id;
	struct perf_event *event;
	int32_t idx, cpu, tid;
	int32_t machine_pid, vcpu; /* 0 and -1 on the host */
	uint64_t last_count; /* for samples that carry counter readings */
};

struct perf_build_id {
	char *path;
	struct build_id id;
	int32_t machine_pid; /* -1 on the host */
	uint16_t cpumode;
};

/* A run of records. A directory has one for each thread of "perf record --threads". */
struct perf_part {
	int fd;
	uint64_t start, end;
	uint64_t promised_end; /* past @end if the file is cut */
};

struct perf_file {
	char *name; /* for messages */
	char *dir; /* NULL unless it is a directory */
	GArray *parts; /* struct perf_part; the first has the header */
	GPtrArray *events; /* struct perf_event */
	GHashTable *ids; /* &id -> struct perf_id */
	GArray *build_ids; /* struct perf_build_id */
	GBytes *features[PERF_FEATURE_KNOWN];
	GBytes *pt_info; /* the words of an Intel PT PERF_RECORD_AUXTRACE_INFO */
	struct perf_clock clock; /* usable if @clock.mult is set */
	uint64_t absorbed; /* the offset up to which perf_file_absorb() has seen the records */
	struct error damage; /* set if what follows the records is cut or broken */
};

/* Whether the first @len bytes of a file are those of a perf.data. */
bool perf_is_magic(const void *bytes, size_t len);

/* "-" is standard input. What cannot seek is first copied to an unnamed temporary file. */
int perf_file_open(struct perf_file *file, const char *path, struct error *err);
/* The same for a descriptor, which stays the caller's, of which @head has been read already. */
int perf_file_open_fd(struct perf_file *file, const char *name, int fd, const void *head,
		      size_t head_len, struct error *err);
void perf_file_release(struct perf_file *file);

/* Reads from the first part. False if the bytes are not all there. */
bool perf_file_read(const struct perf_file *file, void *to, uint64_t len, uint64_t offset);

static inline struct perf_event *perf_file_event(const struct perf_file *file, unsigned int index)
{
	return file->events->pdata[index];
}

static inline struct perf_id *perf_file_id(const struct perf_file *file, uint64_t id)
{
	return g_hash_table_lookup(file->ids, &id);
}

#endif
