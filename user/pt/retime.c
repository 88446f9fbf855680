// SPDX-License-Identifier: GPL-2.0
#include "pt/retime.h"

#define TSC_SIZE 7

static void find_patch(struct retimer *r)
{
	struct scan *scan = &r->scan;
	struct packet packet;

	r->patch_pos = UINT64_MAX - TSC_SIZE;
	do {
		if (!r->trace->guest_sync_count ||
		    !scan_next_in_queue(scan, r->trace, r->queue, &r->next_chunk, &packet))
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
