/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a perf.data holds beyond <linux/perf_event.h>. The layouts are those of
 * tools/perf/Documentation/perf.data-file-format.txt in the kernel source.
 */
#ifndef PERFDATA_FORMAT_H
#define PERFDATA_FORMAT_H

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_MAGIC "PERFILE2"
#define PERF_MAGIC_SWAPPED "2ELIFREP"
#define PERF_PIPE_HEADER_SIZE 16
#define PERF_RECORD_MAX_SIZE 65535

/* Records that perf itself adds to the kernel's. They have no sample id at their end. */
enum perf_user_record {
	PERF_RECORD_USER_FIRST = 64,
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_TRACING_DATA = 66,
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_ID_INDEX = 69,
	PERF_RECORD_AUXTRACE_INFO = 70,
	PERF_RECORD_AUXTRACE = 71,
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_TIME_CONV = 79,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83,
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_AUXTRACE = 18,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_COMPRESSED = 27,
	PERF_FEATURE_KNOWN = 32,
	PERF_FEATURE_COUNT = 256,
};

#define PERF_BUILD_ID_HAS_SIZE (1 << 15)
#define PERF_EVENT_UPDATE_NAME 2
#define PERF_AUXTRACE_INTEL_PT 1

struct perf_section {
	uint64_t offset, size;
};

struct perf_header {
	char magic[8];
	uint64_t size, attr_size;
	struct perf_section attrs, data, unused;
	uint64_t features[PERF_FEATURE_COUNT / 64];
};

/* The body of PERF_RECORD_AUXTRACE. @size bytes of trace follow the record. */
struct perf_auxtrace {
	uint64_t size, offset;
	uint64_t reference; /* the TSC when perf read the buffer */
	int32_t idx, tid, cpu, reserved;
};

/* The body of PERF_RECORD_TIME_CONV. Before Linux 5.10 it ends after @zero. */
struct perf_clock {
	uint64_t shift, mult, zero, cycles, mask;
	uint8_t has_zero, is_short, reserved[6];
};

/* Both follow the comment on time_zero in <linux/perf_event.h>, rounding included. */
static inline uint64_t perf_clock_ns(const struct perf_clock *c, uint64_t tsc)
{
	uint64_t low = tsc & ((1ULL << c->shift) - 1);

	return c->zero + (tsc >> c->shift) * c->mult + (low * c->mult >> c->shift);
}

static inline uint64_t perf_clock_tsc(const struct perf_clock *c, uint64_t ns)
{
	uint64_t since = ns - c->zero;

	return (since / c->mult << c->shift) + (since % c->mult << c->shift) / c->mult;
}

#endif
