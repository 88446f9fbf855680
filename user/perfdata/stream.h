/* SPDX-License-Identifier: GPL-2.0 */
/* The records of one part of a perf.data, in the order of the file, decompressed. */
#ifndef PERFDATA_STREAM_H
#define PERFDATA_STREAM_H

#include "perfdata/file.h"

struct perf_raw {
	const uint8_t *bytes; /* the whole record, unaligned; valid until the next is read */
	uint64_t offset; /* in the file: its own, or that of the compressed record that held it */
	uint64_t trailer; /* how many bytes of trace or tracing data follow it in the file */
	uint32_t type;
	uint16_t misc, size;
	bool in_place; /* it is at @offset in the first part, uncompressed */
};

struct perf_window {
	uint8_t *bytes;
	size_t start, end;
};

struct perf_stream {
	struct perf_file *file;
	const struct perf_part *part;
	bool is_first;
	uint64_t offset; /* of the next record that is not inside a compressed one */
	struct perf_window plain, unpacked;
	struct ZSTD_DCtx_s *zstd;
	struct cursor packed; /* what is left of the current compressed record, in @plain */
	uint64_t packed_offset;
	bool may_unpack;
};

void perf_stream_init(struct perf_stream *stream, struct perf_file *file, unsigned int part);
/* Returns 1 with a record, 0 at the end. */
int perf_stream_next(struct perf_stream *stream, struct perf_raw *raw, struct error *err);
void perf_stream_release(struct perf_stream *stream);

static inline struct cursor perf_raw_body(const struct perf_raw *raw)
{
	return (struct cursor){ .data = raw->bytes + sizeof(struct perf_event_header),
				.len = raw->size - sizeof(struct perf_event_header) };
}

int perf_damaged(const struct perf_file *file, uint64_t offset, const char *what,
		 struct error *err);

#endif
