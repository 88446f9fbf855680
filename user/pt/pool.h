/* SPDX-License-Identifier: GPL-2.0 */
/* Jobs on all the CPUs that we may use. One thread submits and waits, and works while it waits. */
#ifndef PT_POOL_H
#define PT_POOL_H

#include <glib.h>
#include <stdbool.h>

#define POOL_THREADS_MAX 32

/* Zeroed, but for @run, means idle. */
struct job {
	/* @thread is below the pool's thread count, and no two running jobs have the same. */
	void (*run)(struct job *job, unsigned int thread);
	GList link;
	bool is_queued, is_running;
};

struct pool {
	unsigned int thread_count; /* with the submitter's */
	GThread *workers[POOL_THREADS_MAX];
	unsigned int started;
	GMutex lock;
	GCond has_work, has_result;
	GQueue queue;
	bool closing;
};

void pool_init(struct pool *pool);
void pool_submit(struct pool *pool, struct job *job);
/* Returns once @job is idle. */
void pool_wait(struct pool *pool, struct job *job);
/* The same, but a job that has not started never will. */
void pool_cancel(struct pool *pool, struct job *job);
/* All jobs are idle. */
void pool_release(struct pool *pool);

#endif
