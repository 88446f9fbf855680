/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The perf counters that drive a session: one on each of the VMM's threads, inherited by those
 * that it starts later. A counter on each CPU would disturb other VMs, and die at CPU hotplug.
 */
#ifndef GUESTCC_EVENTS_H
#define GUESTCC_EVENTS_H

#include <linux/perf_event.h>
#include <uapi/guestcc.h>

struct guestcc_events {
	struct guestcc_event {
		struct task_struct *task; /* held only while the counters are made */
		struct perf_event *counter;
	} * list;
	unsigned int count;
};

/* Makes the counters, disabled. @handler finds @context as their overflow_handler_context. */
int guestcc_events_create(struct guestcc_events *events, struct pid *pid,
			  const struct guestcc_attach *args, perf_overflow_handler_t handler,
			  void *context);
void guestcc_events_enable(struct guestcc_events *events);

/* When this returns the handler is not running and will not run. It may be called again. */
void guestcc_events_release(struct guestcc_events *events);

#endif
