/* SPDX-License-Identifier: GPL-2.0 */
/* Decodes the chunks of all queues on the pool, and merges their events in the order of time. */
#ifndef PT_DECODER_H
#define PT_DECODER_H

#include "pt/flow.h"
#include "pt/pool.h"

/* Consecutive events of the queue with this index. */
typedef int (*flow_consumer)(void *ctx, unsigned int queue, const struct flow_event *events,
			     size_t count, struct error *err);

struct decoder {
	struct flow_job job;
	struct pool *pool;
	flow_consumer consume;
	void *ctx;
	/* A period in instructions runs on from chunk to chunk, so a queue's must go one by one. */
	bool keeps_phase;

	struct lane *lanes;
	struct lane **heap; /* those with events left, the earliest first */
	unsigned int heap_len, active;
	size_t batch_size;
	GPtrArray *spare_errands;
};

/* The caller has filled in the fields above the gap. */
void decoder_start(struct decoder *decoder);
/* Gives the events from before @tsc. */
int decoder_run_until(struct decoder *decoder, uint64_t tsc, struct error *err);
/* For a trace without times: gives all events of the queues of @tid, or of all if it is -1. */
int decoder_run_thread(struct decoder *decoder, int32_t tid, struct error *err);
void decoder_release(struct decoder *decoder);

#endif
