// SPDX-License-Identifier: GPL-2.0
#include "pt/visits.h"

#include "perfdata/timeline.h"

struct perf_thread visits_thread(const struct places *places, const struct trace_queue *queue,
				 uint64_t time)
{
	const GArray *switches = perf_machine_switches(places->images->machines->host, queue->cpu);

	return places_thread(places, queue, timeline_count(switches, time), time, NULL);
}

bool visits_next(struct visits *v)
{
	struct packet packet;

	do {
		if (!scan_next_in_queue(&v->scan, v->trace, v->queue, &v->next_chunk, &packet))
			return false;
	} while (packet.type != PACKET_PIP);
	v->time = places_time(&v->trace->setup, v->scan.timing.now);
	v->cr3 = packet.value;
	v->was_in_guest = v->in_guest && !v->scan.sync;
	v->in_guest = packet.extra;
	if (v->in_guest)
		v->thread = visits_thread(v->places, v->queue, v->time);
	return true;
}

void visits_release(struct visits *v)
{
	scan_release(&v->scan);
}
