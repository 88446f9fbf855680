// SPDX-License-Identifier: GPL-2.0
#include "collect/drain.h"

#define IDLE_CHECK_US 150000 /* longer than the worker ever waits for samples */
#define BUSY_CHECK_US 20000

static const struct guestcc_sample *record_at(const struct session *session, uint32_t cpu,
					      uint64_t position)
{
	return (const void *)(session_ring(session, cpu)->data +
			      (position & (session->attach.ring_size - 1)));
}

static int compare_times(const void *a, const void *b)
{
	uint64_t left = ((const struct drained *)a)->sample->time;
	uint64_t right = ((const struct drained *)b)->sample->time;

	return (left > right) - (left < right);
}

/* Copies the records of @cpu up to @head to @out, and frees their room in the ring. */
static uint8_t *copy_ring(struct batch *batch, uint32_t cpu, uint64_t head, uint8_t *out)
{
	__u64 *tail = &batch->session->control->rings[cpu].tail;

	for (uint64_t at = *tail; at < head;) {
		const struct guestcc_sample *sample = record_at(batch->session, cpu, at);

		batch->samples[batch->count++] = (struct drained){ (const void *)out, cpu };
		out = mempcpy(out, sample, sample->header.size);
		at += sample->header.size;
	}
	/* Pairs with the acquire in the module's guestcc_ring_begin(). */
	__atomic_store_n(tail, head, __ATOMIC_RELEASE);
	return out;
}

static struct batch *drain_session(struct session *session)
{
	g_autofree uint64_t *heads = g_new(uint64_t, session->attach.rings);
	unsigned int busy_rings = 0;
	size_t bytes = 0, count = 0;
	struct batch *batch;
	uint8_t *out;

	for (uint32_t cpu = 0; cpu < session->attach.rings; cpu++) {
		uint64_t tail = session->control->rings[cpu].tail;

		/* Pairs with the release in the module's guestcc_ring_commit(). */
		heads[cpu] = __atomic_load_n(&session_ring(session, cpu)->head, __ATOMIC_ACQUIRE);
		for (uint64_t at = tail; at < heads[cpu]; count++)
			at += record_at(session, cpu, at)->header.size;
		bytes += heads[cpu] - tail;
		busy_rings += heads[cpu] != tail;
	}
	if (!count)
		return NULL;
	batch = g_malloc(sizeof(*batch) + count * sizeof(*batch->samples) + bytes);
	*batch = (struct batch){ session, bytes };
	out = (uint8_t *)(batch->samples + count);
	for (uint32_t cpu = 0; cpu < session->attach.rings; cpu++)
		out = copy_ring(batch, cpu, heads[cpu], out);
	if (busy_rings > 1)
		qsort(batch->samples, count, sizeof(*batch->samples), compare_times);
	return batch;
}

static void drain_all(struct drain *drain)
{
	for (guint i = 0; i < drain->sessions->len; i++) {
		struct batch *batch = drain_session(drain->sessions->pdata[i]);

		if (batch) {
			drain->bytes += batch->bytes;
			g_queue_push_tail(&drain->batches, batch);
		}
	}
}

static void *stand_in(void *data)
{
	struct drain *drain = data;
	int64_t wait_us = IDLE_CHECK_US;

	pthread_mutex_lock(&drain->lock);
	while (drain->running) {
		int64_t until = g_get_monotonic_time() + wait_us;
		struct timespec deadline = { until / G_USEC_PER_SEC,
					     until % G_USEC_PER_SEC * 1000 };
		bool behind;

		pthread_cond_clockwait(&drain->stop, &drain->lock, CLOCK_MONOTONIC, &deadline);
		behind = until - drain->drained_at >= IDLE_CHECK_US;
		if (behind && drain->bytes < drain->max_bytes)
			drain_all(drain);
		wait_us = behind ? BUSY_CHECK_US : drain->drained_at + IDLE_CHECK_US - until;
	}
	pthread_mutex_unlock(&drain->lock);
	return NULL;
}

int drain_start(struct drain *drain, size_t max_bytes, struct error *err)
{
	*drain = (struct drain){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.stop = PTHREAD_COND_INITIALIZER,
		.running = true,
		.sessions = g_ptr_array_new(),
		.max_bytes = max_bytes,
	};
	errno = pthread_create(&drain->thread, NULL, stand_in, drain);
	if (!errno)
		return 0;
	drain->running = false;
	return fail_errno(err, "cannot start a thread");
}

void drain_release(struct drain *drain)
{
	if (drain->running) {
		pthread_mutex_lock(&drain->lock);
		drain->running = false;
		pthread_cond_signal(&drain->stop);
		pthread_mutex_unlock(&drain->lock);
		pthread_join(drain->thread, NULL);
	}
	g_queue_clear_full(&drain->batches, g_free);
	g_clear_pointer(&drain->sessions, g_ptr_array_unref);
}

void drain_add(struct drain *drain, struct session *session)
{
	pthread_mutex_lock(&drain->lock);
	g_ptr_array_add(drain->sessions, session);
	pthread_mutex_unlock(&drain->lock);
}

void drain_remove(struct drain *drain, struct session *session)
{
	pthread_mutex_lock(&drain->lock);
	g_ptr_array_remove(drain->sessions, session);
	pthread_mutex_unlock(&drain->lock);
}

void drain_take(struct drain *drain, GQueue *batches)
{
	pthread_mutex_lock(&drain->lock);
	drain_all(drain);
	*batches = drain->batches;
	g_queue_init(&drain->batches);
	drain->bytes = 0;
	drain->drained_at = g_get_monotonic_time();
	pthread_mutex_unlock(&drain->lock);
}
