/* SPDX-License-Identifier: GPL-2.0 */
/* When a queue's CPU was in a guest, for which thread and with which CR3, by the packets alone. */
#ifndef PT_VISITS_H
#define PT_VISITS_H

#include "pt/place.h"
#include "pt/scan.h"

/* Zeroed, but for the first three, means at the start. */
struct visits {
	const struct trace *trace;
	const struct trace_queue *queue;
	const struct places *places;
	struct scan scan;
	unsigned int next_chunk;

	/* The last PIP packet. */
	uint64_t time, cr3;
	struct perf_thread thread; /* the host's; set only in a guest */
	bool in_guest;
	bool was_in_guest; /* before it: so the guest wrote CR3 itself */
};

/* Goes to the next PIP packet. False at the end. */
bool visits_next(struct visits *visits);
void visits_release(struct visits *visits);

/* The host's thread on @queue at @time, by the switch records alone. */
struct perf_thread visits_thread(const struct places *places, const struct trace_queue *queue,
				 uint64_t time);

#endif
