// SPDX-License-Identifier: GPL-2.0
#include "pt/pool.h"

#include <sched.h>

void pool_init(struct pool *pool)
{
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof(cpus), &cpus) ? POOL_THREADS_MAX : CPU_COUNT(&cpus);

	*pool = (struct pool){ .thread_count = CLAMP(count, 1, POOL_THREADS_MAX) };
}

/* Called with the lock held, which it drops meanwhile. */
static void run(struct pool *pool, struct job *job, unsigned int thread)
{
	g_queue_unlink(&pool->queue, &job->link);
	job->is_queued = false;
	job->is_running = true;
	g_mutex_unlock(&pool->lock);
	job->run(job, thread);
	g_mutex_lock(&pool->lock);
	job->is_running = false;
}

static void *work(void *data)
{
	struct pool *pool = data;
	unsigned int thread;

	g_mutex_lock(&pool->lock);
	thread = ++pool->started;
	while (!pool->closing) {
		if (pool->queue.head) {
			run(pool, pool->queue.head->data, thread);
			g_cond_signal(&pool->has_result);
		} else {
			g_cond_wait(&pool->has_work, &pool->lock);
		}
	}
	g_mutex_unlock(&pool->lock);
	return NULL;
}

void pool_submit(struct pool *pool, struct job *job)
{
	for (unsigned int i = 1; i < pool->thread_count && !pool->workers[i]; i++)
		pool->workers[i] = g_thread_new("decoder", work, pool);
	g_mutex_lock(&pool->lock);
	job->link = (GList){ job };
	job->is_queued = true;
	g_queue_push_tail_link(&pool->queue, &job->link);
	g_mutex_unlock(&pool->lock);
	if (pool->thread_count > 1)
		g_cond_signal(&pool->has_work);
}

void pool_wait(struct pool *pool, struct job *job)
{
	g_mutex_lock(&pool->lock);
	while (job->is_queued || job->is_running) {
		if (pool->queue.head)
			run(pool, job->is_queued ? job : pool->queue.head->data, 0);
		else
			g_cond_wait(&pool->has_result, &pool->lock);
	}
	g_mutex_unlock(&pool->lock);
}

void pool_cancel(struct pool *pool, struct job *job)
{
	g_mutex_lock(&pool->lock);
	if (job->is_queued)
		g_queue_unlink(&pool->queue, &job->link);
	job->is_queued = false;
	while (job->is_running)
		g_cond_wait(&pool->has_result, &pool->lock);
	g_mutex_unlock(&pool->lock);
}

void pool_release(struct pool *pool)
{
	g_mutex_lock(&pool->lock);
	pool->closing = true;
	g_cond_broadcast(&pool->has_work);
	g_mutex_unlock(&pool->lock);
	for (unsigned int i = 1; i < pool->thread_count; i++)
		g_clear_pointer(&pool->workers[i], g_thread_join);
}
