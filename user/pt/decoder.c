// SPDX-License-Identifier: GPL-2.0
#include "pt/decoder.h"

#define BATCH_EVENTS_MAX (32 << 10)
#define ALL_BATCHES_EVENTS (256 << 10) /* one for each queue; up to four such are in memory */

/* A chunk in the making. Each run of its job yields one batch of events. */
struct errand {
	struct job job;
	const struct decoder *decoder;
	const struct trace_queue *queue;
	const struct trace_chunk *chunk; /* until the flow has started */
	uint64_t phase;
	struct flow_event *events;
	size_t count;
	bool unreadable;
	struct flow flow;
};

struct lane {
	const struct trace_queue *queue;
	unsigned int index, next_chunk;
	GQueue errands;
	struct flow_event *events;
	size_t next, count;
	uint64_t tsc; /* of the next event */
	uint64_t phase;
};

static void run_errand(struct job *job, unsigned int thread)
{
	struct errand *errand = (struct errand *)job;
	const struct decoder *d = errand->decoder;

	if (errand->chunk)
		errand->unreadable = !flow_start(&errand->flow, &d->job, errand->queue,
						 errand->chunk, errand->phase);
	errand->chunk = NULL;
	errand->count =
		errand->unreadable ? 0 : flow_run(&errand->flow, errand->events, d->batch_size);
}

static void errand_free(void *data)
{
	struct errand *errand = data;

	flow_release(&errand->flow);
	g_free(errand->events);
	g_free(errand);
}

static struct errand *get_errand(struct decoder *d)
{
	struct errand *errand;

	if (d->spare_errands->len)
		return g_ptr_array_steal_index_fast(d->spare_errands, d->spare_errands->len - 1);
	errand = g_new0(struct errand, 1);
	errand->job.run = run_errand;
	errand->decoder = d;
	errand->events = g_new(struct flow_event, d->batch_size);
	return errand;
}

static void fill_lane(struct decoder *d, struct lane *lane)
{
	unsigned int threads = d->pool->thread_count;
	unsigned int depth = threads == 1 || d->keeps_phase ? 1 : 1 + 2 * threads / d->active;

	while (lane->errands.length < depth && lane->next_chunk < lane->queue->chunks->len) {
		struct errand *errand = get_errand(d);

		errand->queue = lane->queue;
		errand->chunk = trace_chunk(lane->queue, lane->next_chunk++);
		errand->phase = lane->phase;
		g_queue_push_tail(&lane->errands, errand);
		pool_submit(d->pool, &errand->job);
	}
}

static void close_lane(struct decoder *d, struct lane *lane)
{
	struct errand *errand;

	while ((errand = g_queue_pop_head(&lane->errands))) {
		pool_cancel(d->pool, &errand->job);
		errand_free(errand);
	}
	d->active -= !!lane->events;
	g_clear_pointer(&lane->events, g_free);
}

/* Returns 0 at the end of the queue. */
static int take_batch(struct decoder *d, struct lane *lane, struct error *err)
{
	struct flow_event *used = lane->events ?: g_new(struct flow_event, d->batch_size);
	struct errand *errand;

	d->active += !lane->events;
	lane->events = used;
	fill_lane(d, lane);
	errand = g_queue_peek_head(&lane->errands);
	if (!errand) {
		close_lane(d, lane);
		return 0;
	}
	pool_wait(d->pool, &errand->job);
	if (errand->unreadable)
		return trace_unreadable(d->job.trace, err);
	lane->events = errand->events;
	lane->count = errand->count;
	lane->next = 0;
	errand->events = used;
	if (!errand->flow.finished) {
		pool_submit(d->pool, &errand->job);
		return 1;
	}
	if (d->keeps_phase)
		lane->phase =
			errand->flow.phase + errand->flow.instructions - errand->flow.sampled_at;
	g_ptr_array_add(d->spare_errands, g_queue_pop_head(&lane->errands));
	fill_lane(d, lane);
	return 1;
}

/* As in perf, an error does not wait for its turn. */
static size_t end_of_run(const struct lane *lane, size_t from, uint64_t limit)
{
	if (limit == UINT64_MAX)
		return lane->count;
	while (from < lane->count &&
	       (lane->events[from].tsc < limit || lane->events[from].kind >= EVENT_ERROR))
		from++;
	return from;
}

/* Returns 0 at the end of the queue, and 1 at an event at or after @limit. */
static int run_lane(struct decoder *d, struct lane *lane, uint64_t limit, struct error *err)
{
	for (;;) {
		int ret = lane->next < lane->count ? 1 : take_batch(d, lane, err);
		size_t first = lane->next;

		if (ret <= 0)
			return ret;
		lane->next = end_of_run(lane, first, limit);
		ret = d->consume(d->ctx, lane->index, lane->events + first, lane->next - first,
				 err);
		if (ret)
			return ret;
		if (lane->next < lane->count) {
			lane->tsc = lane->events[lane->next].tsc;
			return 1;
		}
	}
}

static void heap_push(struct decoder *d, struct lane *lane)
{
	unsigned int at = d->heap_len++;

	for (; at && d->heap[(at - 1) / 2]->tsc > lane->tsc; at = (at - 1) / 2)
		d->heap[at] = d->heap[(at - 1) / 2];
	d->heap[at] = lane;
}

static struct lane *heap_pop(struct decoder *d)
{
	struct lane *first = d->heap[0], *last = d->heap[--d->heap_len];
	unsigned int at = 0;

	for (unsigned int child; (child = 2 * at + 1) < d->heap_len; at = child) {
		child += child + 1 < d->heap_len && d->heap[child + 1]->tsc <= d->heap[child]->tsc;
		if (d->heap[child]->tsc >= last->tsc)
			break;
		d->heap[at] = d->heap[child];
	}
	d->heap[at] = last;
	return first;
}

void decoder_start(struct decoder *d)
{
	const struct trace *trace = d->job.trace;
	unsigned int count = trace->queues->len;

	d->lanes = g_new0(struct lane, count);
	d->heap = g_new(struct lane *, count);
	d->spare_errands = g_ptr_array_new_with_free_func(errand_free);
	d->batch_size =
		CLAMP(ALL_BATCHES_EVENTS / MAX(count, 1), 2 * FLOW_EVENTS_MIN, BATCH_EVENTS_MAX);
	for (unsigned int i = 0; i < count; i++) {
		struct lane *lane = &d->lanes[i];

		lane->queue = trace_queue(trace, i);
		lane->index = i;
		if (!lane->queue->syncs->len || trace->setup.timeless)
			continue;
		lane->tsc = trace_sync(lane->queue, 0)->tsc;
		heap_push(d, lane);
	}
}

int decoder_run_until(struct decoder *d, uint64_t tsc, struct error *err)
{
	while (d->heap_len && (d->heap[0]->tsc < tsc || tsc == UINT64_MAX)) {
		struct lane *lane = heap_pop(d);
		bool must_yield = d->heap_len && d->heap[0]->tsc < tsc;
		int ret = run_lane(d, lane, must_yield ? d->heap[0]->tsc + 1 : tsc, err);

		if (ret < 0)
			return ret;
		if (ret)
			heap_push(d, lane);
	}
	return 0;
}

int decoder_run_thread(struct decoder *d, int32_t tid, struct error *err)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && i < d->job.trace->queues->len; i++)
		if (tid == -1 || d->lanes[i].queue->tid == tid)
			ret = run_lane(d, &d->lanes[i], UINT64_MAX, err);
	return ret;
}

void decoder_release(struct decoder *d)
{
	for (unsigned int i = 0; d->lanes && i < d->job.trace->queues->len; i++)
		close_lane(d, &d->lanes[i]);
	g_clear_pointer(&d->lanes, g_free);
	g_clear_pointer(&d->heap, g_free);
	g_clear_pointer(&d->spare_errands, g_ptr_array_unref);
}
