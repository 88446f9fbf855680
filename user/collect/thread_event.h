/* SPDX-License-Identifier: GPL-2.0 */
/* A sampling perf event on one thread, with its ring. */
#ifndef COLLECT_THREAD_EVENT_H
#define COLLECT_THREAD_EVENT_H

#include <linux/perf_event.h>

#include "collect/collect.h"

struct thread_event {
	struct perf_event_mmap_page *page;
	size_t size; /* of the mapping */
	uint64_t lost; /* samples, for want of room; the reader may reset it */
};

struct thread_tick {
	struct perf_event_header header;
	uint64_t ip, time;
	uint32_t cpu, reserved;
};

int thread_event_open(struct thread_event *event, const struct collect_options *options, pid_t tid,
		      struct error *err);
bool thread_event_next(struct thread_event *event, struct thread_tick *tick);
void thread_event_release(struct thread_event *event);

#endif
