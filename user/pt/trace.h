/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a recording's Intel PT data is: a queue for each CPU or thread, made of pieces of the
 * file, with an index of its PSB packets, at any of which decoding can start.
 */
#ifndef PT_TRACE_H
#define PT_TRACE_H

#include "perfdata/record.h"
#include "perfdata/tsc_map.h"
#include "pt/packet.h"
#include "pt/setup.h"

/* Positions count a queue's bytes from its start, without what snapshots repeat. */
struct trace_piece {
	uint64_t pos, len;
	uint64_t file_offset;
	uint64_t reference; /* a TSC near its end */
	bool after_gap;
};

struct trace_sync {
	uint64_t pos;
	uint64_t tsc; /* the host's, if @has_host_tsc; else as it was written, or 0 */
	uint64_t vmcs;
	uint16_t crystal, fast;
	bool has_tma : 1, has_host_tsc : 1, in_guest : 1;
};

/* What one thread decodes at a time: the flow from the PSB at @start to the one at @end. */
struct trace_chunk {
	uint64_t lead_in; /* an earlier PSB, from which the decoder picks up what no PSB repeats */
	uint64_t start, end;
	uint64_t limit; /* the end of the unbroken run */
};

struct trace_queue {
	int32_t idx, cpu, tid;
	uint64_t size;
	GArray *pieces, *syncs, *chunks;
};

struct trace {
	const struct perf_file *file;
	struct trace_setup setup;
	GPtrArray *queues; /* by idx, once indexed */
	GHashTable *by_idx;
	GHashTable *guest_clocks; /* &VMCS -> struct tsc_map */
	uint64_t size, sync_count, guest_sync_count;
};

int trace_init(struct trace *trace, const struct perf_file *file, struct error *err);
void trace_release(struct trace *trace);

/* Notes the trace that comes with @record, if any. */
void trace_add_record(struct trace *trace, const struct perf_record *record);
/* After the last record. */
int trace_index(struct trace *trace, struct error *err);

/* Makes @bytes the queue's from @from to @to. False if the file has become unreadable. */
bool trace_read(const struct trace *trace, const struct trace_queue *queue, uint64_t from,
		uint64_t to, GByteArray *bytes);
int trace_unreadable(const struct trace *trace, struct error *err);

uint64_t trace_file_offset(const struct trace_queue *queue, uint64_t pos);
/* The entry for the PSB at @pos, or NULL. */
struct trace_sync *trace_sync_at(const struct trace_queue *queue, uint64_t pos);

static inline struct trace_queue *trace_queue(const struct trace *trace, unsigned int index)
{
	return trace->queues->pdata[index];
}

static inline const struct trace_chunk *trace_chunk(const struct trace_queue *queue,
						    unsigned int index)
{
	return &g_array_index(queue->chunks, struct trace_chunk, index);
}

static inline struct trace_sync *trace_sync(const struct trace_queue *queue, unsigned int index)
{
	return &g_array_index(queue->syncs, struct trace_sync, index);
}

#endif
