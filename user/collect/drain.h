/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Empties the rings into a queue. The worker does so itself as long as it keeps up; while it is
 * learning a kernel or reading a disk, a thread does it instead, so that no sample is lost.
 */
#ifndef COLLECT_DRAIN_H
#define COLLECT_DRAIN_H

#include <pthread.h>

#include "collect/session.h"

struct drained {
	const struct guestcc_sample *sample;
	uint32_t cpu;
};

/* What one session's rings held at one time. */
struct batch {
	struct session *session;
	size_t bytes;
	uint32_t count;
	struct drained samples[]; /* by time */
};

struct drain {
	pthread_mutex_t lock; /* all but the thread's handle */
	pthread_cond_t stop;
	pthread_t thread;
	bool running;
	GPtrArray *sessions; /* only the worker changes it */
	GQueue batches;
	size_t bytes, max_bytes; /* queued; beyond the most, the rings fill and the module counts */
	int64_t drained_at;
};

int drain_start(struct drain *drain, size_t max_bytes, struct error *err);
void drain_release(struct drain *drain);

void drain_add(struct drain *drain, struct session *session);
/* Its batches that are already queued stay so. */
void drain_remove(struct drain *drain, struct session *session);

/* Empties the rings now, and moves every waiting batch to @batches, each for g_free(). */
void drain_take(struct drain *drain, GQueue *batches);

#endif
