// SPDX-License-Identifier: GPL-2.0
#include "pt/visits.h"

#include "perfdata/timeline.h"

struct perf_thread visits_thread(const struct places *places, const struct trace_queue *queue,
				 uint64_t time)
{
	const GArray *switches = perf_machine_switches(places->images->machines->host, queue->cpu);

	return places_thread(places, queue, timeline_count(switches, time), time, NULL);
}

static bool open_next_chunk(struct visits *v)
{
	const struct trace_chunk *chunk;

	if (v->next_chunk == v->queue->chunks->len)
		return false;
	chunk = trace_chunk(v->queue, v->next_chunk++);
	return scan_open(&v->scan, v->trace, v->queue, chunk->start, chunk->end);
}

bool visits_next(struct visits *v)
{
	struct packet packet = { PACKET_END };

	do {
		if (v->scan.lexer.pos == v->scan.lexer.end && !open_next_chunk(v))
			return false;
		scan_next(&v->scan, &packet);
	} while (packet.type != PACKET_PIP);
	v->time = places_time(&v->trace->setup, v->scan.timing.now);
	v->cr3 = packet.value;
	v->in_guest = packet.extra;
	if (v->in_guest)
		v->thread = visits_thread(v->places, v->queue, v->time);
	return true;
}

void visits_release(struct visits *v)
{
	scan_release(&v->scan);
}
