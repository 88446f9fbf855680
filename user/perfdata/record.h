/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of a sample, and of the sample id that ends the kernel's other records. */
#ifndef PERFDATA_RECORD_H
#define PERFDATA_RECORD_H

#include "perfdata/stream.h"

/* Where and when. Absent numbers are -1, an absent time or id is 0. */
struct perf_stamp {
	uint64_t time, id;
	int32_t pid, tid, cpu;
};

struct perf_record {
	struct perf_raw raw;
	struct cursor body; /* between the header and the sample id */
	struct perf_stamp at;
	const struct perf_event *event; /* NULL for perf's own records */
	int32_t machine_pid, vcpu; /* 0 and -1 unless it came from a guest's own recording */

	/* Only in samples. */
	uint64_t ip, addr, period;
	struct cursor counts; /* PERF_SAMPLE_READ */
	struct cursor chain; /* addresses and PERF_CONTEXT_* marks, innermost first */
	struct cursor aux;
};

/* Fills @record from @record->raw. */
int perf_record_parse(const struct perf_file *file, struct perf_record *record, struct error *err);

/*
 * A sample that reads counters stands for one sample of each counter that has advanced. Sets
 * @record->event and ->period to those of the next one, or returns false if there are no more.
 */
bool perf_record_next_count(const struct perf_file *file, struct perf_record *record,
			    uint64_t read_format);

static inline unsigned int perf_record_cpumode(const struct perf_record *record)
{
	return record->raw.misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool perf_cpumode_is_guest(unsigned int cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
}

static inline bool perf_cpumode_is_kernel(unsigned int cpumode)
{
	return cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

#endif
