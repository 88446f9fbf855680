/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a perf.data in file form. Add the events, call perf_writer_start(), write the records,
 * then call perf_writer_finish(), which reports any write that failed on the way.
 */
#ifndef PERFDATA_WRITER_H
#define PERFDATA_WRITER_H

#include <stdio.h>

#include "perfdata/record.h"

/* Zeroed means ready for events. */
struct perf_writer {
	struct perf_file meta; /* only its events, ids and features */
	FILE *out; /* the caller's; it must be able to seek */
	uint64_t data_start, offset;
	bool too_long;
	GByteArray *scratch, *build_ids, *trace_index;
};

/* @name may be NULL. The event lasts as long as the writer. */
const struct perf_event *perf_writer_add_event(struct perf_writer *writer,
					       const struct perf_event_attr *attr, const char *name,
					       const uint64_t *ids, size_t id_count);
void perf_writer_start(struct perf_writer *writer, FILE *out);

/* Bytes as they are: a whole record, or the trace after perf_writer_auxtrace(). */
void perf_writer_bytes(struct perf_writer *writer, const void *bytes, size_t len);

/*
 * A record whose body is the @len bytes at @body, then @text if it is not NULL. Unless @event is
 * NULL, the sample id that its attr asks for follows, filled from @at.
 */
void perf_writer_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const void *body,
			size_t len, const char *text, const struct perf_event *event,
			const struct perf_stamp *at);

/* For an event that asks for nothing after PERF_SAMPLE_CALLCHAIN, nor for PERF_SAMPLE_READ. */
void perf_writer_sample(struct perf_writer *writer, uint16_t misc, const struct perf_event *event,
			const struct perf_stamp *at, uint64_t ip, uint64_t period,
			const uint64_t *chain, size_t chain_len);

/* @record again, as one of @event and with the id, time and CPU in @record->at. */
void perf_writer_copy(struct perf_writer *writer, const struct perf_record *record,
		      const struct perf_event *event);

/* An executable mapping in the process @at->pid. */
void perf_writer_mmap(struct perf_writer *writer, uint16_t misc, uint64_t start, uint64_t len,
		      uint64_t pgoff, const char *path, const struct perf_event *event,
		      const struct perf_stamp *at);
void perf_writer_id_index(struct perf_writer *writer, const struct perf_id *ids, size_t count);
void perf_writer_auxtrace(struct perf_writer *writer, const struct perf_auxtrace *trace);

/* These go into the header, at any time before the end. */
void perf_writer_build_id(struct perf_writer *writer, const struct perf_build_id *entry);
void perf_writer_feature(struct perf_writer *writer, enum perf_feature feature, const void *bytes,
			 size_t len);
void perf_writer_string_feature(struct perf_writer *writer, enum perf_feature feature,
				const char *text);

/* Flushes, but leaves the stream open. @name is for the message. */
int perf_writer_finish(struct perf_writer *writer, const char *name, struct error *err);
void perf_writer_release(struct perf_writer *writer);

#endif
