// SPDX-License-Identifier: GPL-2.0
#include "pt/retime.h"

#include "perfdata/timeline.h"

#define TSC_SIZE 7
#define EXTENDED_TMA 0x73

/* Each TSC packet brings a TMA. With no more of those than PSBs, all between PSBs can be skipped. */
static bool has_tsc_only_in_psbs(const struct retimer *r)
{
	const struct trace_chunk *chunk = trace_chunk(r->queue, r->next_chunk - 1);
	unsigned int index = timeline_count(r->queue->syncs, chunk->start) - 1;
	unsigned int end = timeline_count(r->queue->syncs, chunk->end - 1);
	const struct lexer *lexer = &r->scan.lexer;

	for (const uint8_t *at = lexer->begin;
	     (at = memchr(at, OPCODE_EXTENDED, lexer->end - at)) && ++at < lexer->end;) {
		if (*at != EXTENDED_TMA)
			continue;
		if (index == end || !trace_sync(r->queue, index)->has_tma ||
		    !trace_sync(r->queue, index)->has_host_tsc)
			return false;
		index++;
	}
	return index == end;
}

static bool next_packet(struct retimer *r, struct packet *packet)
{
	unsigned int chunk = r->next_chunk;

	if (!scan_next_in_queue(&r->scan, r->trace, r->queue, &r->next_chunk, packet))
		return false;
	if (chunk != r->next_chunk)
		r->skips = has_tsc_only_in_psbs(r);
	if (r->skips && packet->type == PACKET_PSBEND)
		lexer_seek_psb(&r->scan.lexer);
	return true;
}

static void find_patch(struct retimer *r)
{
	struct scan *scan = &r->scan;
	struct packet packet;

	r->patch_pos = UINT64_MAX - TSC_SIZE;
	do {
		if (!r->trace->guest_sync_count || !next_packet(r, &packet))
			return;
	} while (packet.type != PACKET_TSC ||
		 !(scan->sync ? scan->sync->in_guest : scan->in_guest));
	r->patch_pos = scan_pos(scan, packet.at) + 1;
	if (scan->tsc_is_guests)
		scan_next(scan, &packet); /* the TMA */
	r->patch_tsc = scan->timing.has_crystal || !scan->tsc_is_guests ? scan->timing.tsc :
									  scan->timing.now;
}

bool retimer_read(struct retimer *r, uint64_t from, uint64_t to, GByteArray *bytes)
{
	if (!trace_read(r->trace, r->queue, from, to, bytes))
		return false;
	if (!r->patch_pos)
		find_patch(r);
	for (; r->patch_pos < to; find_patch(r)) {
		for (uint64_t pos = MAX(r->patch_pos, from); pos < MIN(r->patch_pos + TSC_SIZE, to);
		     pos++)
			bytes->data[pos - from] = r->patch_tsc >> 8 * (pos - r->patch_pos);
		if (r->patch_pos + TSC_SIZE > to)
			break;
	}
	return true;
}

void retimer_release(struct retimer *r)
{
	scan_release(&r->scan);
}
