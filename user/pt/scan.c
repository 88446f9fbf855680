// SPDX-License-Identifier: GPL-2.0
#include "pt/scan.h"

bool scan_open(struct scan *scan, const struct trace *trace, const struct trace_queue *queue,
	       uint64_t from, uint64_t to)
{
	lexer_release(&scan->lexer);
	*scan = (struct scan){ .trace = trace,
			       .queue = queue,
			       .base = from,
			       .bytes = scan->bytes ?: g_byte_array_new() };
	timing_init(&scan->timing, &trace->setup);
	if (!trace_read(trace, queue, from, to, scan->bytes))
		return false;
	lexer_init(&scan->lexer, scan->bytes->data, scan->bytes->len);
	return true;
}

void scan_release(struct scan *scan)
{
	lexer_release(&scan->lexer);
	g_clear_pointer(&scan->bytes, g_byte_array_unref);
}

static bool follow_tsc(struct scan *scan, const struct packet *packet)
{
	const struct tsc_map *map = g_hash_table_lookup(scan->trace->guest_clocks, &scan->vmcs);
	struct timing *t = &scan->timing;
	uint64_t tsc = timing_widen(packet->value, t->now);

	scan->tsc_is_guests = false;
	if (scan->sync && (scan->sync->has_host_tsc || !t->has_crystal)) {
		tsc = scan->sync->tsc;
	} else if (!scan->sync && scan->in_guest && map) {
		tsc = timing_widen(tsc_map_to_host(map, packet->value), t->now);
	} else if (scan->sync || scan->in_guest) {
		scan->tsc_is_guests = true;
		return false;
	}
	timing_set_tsc(t, tsc, packet->at == scan->lexer.after_cyc);
	return true;
}

static bool follow_tma(struct scan *scan, const struct packet *packet)
{
	struct timing *t = &scan->timing;
	bool gives_tsc = scan->tsc_is_guests && t->has_crystal;

	if (gives_tsc)
		timing_set_tsc(t, timing_by_crystal(t, packet->value, packet->extra), false);
	if (gives_tsc || !scan->tsc_is_guests)
		timing_set_crystal(t, packet->value, packet->extra);
	return gives_tsc;
}

bool scan_follow(struct scan *scan, const struct packet *packet)
{
	struct timing *t = &scan->timing;

	switch (packet->type) {
	case PACKET_MTC:
		if (!timing_add_mtc(t, packet->value))
			return false;
		if (packet->at == scan->lexer.after_cyc)
			timing_measure(t, scan->lexer);
		return true;
	case PACKET_CYC:
		return timing_add_cycles(t, packet->value);
	case PACKET_TSC:
		return follow_tsc(scan, packet);
	case PACKET_TMA:
		return follow_tma(scan, packet);
	case PACKET_CBR:
		timing_set_cbr(t, packet->value);
		break;
	case PACKET_PSB:
		scan->sync = trace_sync_at(scan->queue, scan_pos(scan, packet->at));
		break;
	case PACKET_PSBEND:
	case PACKET_OVF:
		scan->sync = NULL;
		break;
	case PACKET_PIP:
		scan->cr3 = packet->value;
		scan->in_guest = packet->extra;
		break;
	case PACKET_VMCS:
		scan->vmcs = packet->value;
		break;
	case PACKET_BAD:
	case PACKET_STOP:
		t->has_crystal = false;
		scan->sync = NULL;
		break;
	default:
		break;
	}
	return false;
}

void scan_next(struct scan *scan, struct packet *packet)
{
	struct lexer lexer = scan->lexer;

	do
		lexer_next(&lexer, packet);
	while (packet->type == PACKET_TNT || packet->type == PACKET_TIP ||
	       packet->type == PACKET_CYC);
	lexer.after_cyc = NULL;
	if (packet->type == PACKET_BAD)
		lexer_seek_psb(&lexer);
	scan->lexer = lexer;
	scan_follow(scan, packet);
}

bool scan_next_in_queue(struct scan *scan, const struct trace *trace,
			const struct trace_queue *queue, unsigned int *next_chunk,
			struct packet *packet)
{
	if (scan->lexer.pos == scan->lexer.end) {
		const struct trace_chunk *chunk;

		if (*next_chunk == queue->chunks->len)
			return false;
		chunk = trace_chunk(queue, (*next_chunk)++);
		if (!scan_open(scan, trace, queue, chunk->start, chunk->end))
			return false;
	}
	scan_next(scan, packet);
	return true;
}
