// SPDX-License-Identifier: GPL-2.0
#include "pt/correlate.h"

#include "base/scoped.h"
#include "perfdata/timeline.h"
#include "pt/scan.h"

#define RANGE_MAX (128 << 20)
#define PSB_PLUS_SIZE 256
#define ROUNDING 2 /* TSC ticks that a fractional crystal ratio may lose */

static bool parse_number(const char **text, uint64_t *value)
{
	const char *start = *text;

	errno = 0;
	*value = strtoull(start, (char **)text, 0);
	if (errno || *text == start)
		return false;
	*text += strspn(*text, " ");
	return true;
}

static bool parse_offset(struct known_offsets *known, const char **text)
{
	struct known_offset entry;

	if (!parse_number(text, &entry.offset))
		return false;
	if (**text != ':') {
		known->has_default = true;
		known->default_offset = entry.offset;
		return true;
	}
	do {
		++*text;
		if (!parse_number(text, &entry.vmcs))
			return false;
		g_array_append_val(known->by_vmcs, entry);
	} while (**text == ',');
	return true;
}

int known_offsets_parse(struct known_offsets *known, const char *text, struct error *err)
{
	if (!known->by_vmcs)
		known->by_vmcs = g_array_new(false, false, sizeof(struct known_offset));
	text += strspn(text, " ");
	if (g_str_has_prefix(text, "dry-run")) {
		known->dry_run = true;
		text += strlen("dry-run");
		text += strspn(text, " ");
	}
	while (*text)
		if (!parse_offset(known, &text))
			return fail(err, EINVAL, "expected [dry-run] [OFFSET[:VMCS[,VMCS]...]]...");
	return 0;
}

void known_offsets_release(struct known_offsets *known)
{
	g_clear_pointer(&known->by_vmcs, g_array_unref);
}

struct correlation {
	struct trace *trace;
	const struct trace_queue *queue;
	struct scan scan;
	GHashTable *clocks; /* become the trace's at the end, so that scans trust none too early */
	bool unreadable;
};

static struct tsc_map *clock_of(struct correlation *c, uint64_t vmcs)
{
	struct tsc_map *map = g_hash_table_lookup(c->clocks, &vmcs);

	if (!map)
		g_hash_table_insert(c->clocks, g_memdup2(&vmcs, sizeof(vmcs)),
				    map = g_new0(struct tsc_map, 1));
	return map;
}

static void place(struct correlation *c, struct trace_sync *sync, uint64_t host_tsc)
{
	tsc_map_add(clock_of(c, sync->vmcs), sync->tsc, host_tsc);
	sync->tsc = host_tsc;
	sync->has_host_tsc = true;
}

/* @host_tsc is right but for its top byte. */
static void place_near(struct correlation *c, struct trace_sync *sync, uint64_t host_tsc)
{
	const struct trace_piece *piece = timeline_at(c->queue->pieces, sync->pos, NULL);

	place(c, sync, timing_widen(host_tsc, piece->reference));
}

static bool is_open(const struct trace_sync *sync)
{
	return sync->in_guest && !sync->has_host_tsc;
}

static void place_by_user(struct correlation *c, const struct known_offsets *known,
			  struct trace_sync *sync)
{
	for (unsigned int i = 0; known->by_vmcs && i < known->by_vmcs->len; i++) {
		const struct known_offset *entry =
			&g_array_index(known->by_vmcs, struct known_offset, i);

		if (entry->vmcs == sync->vmcs) {
			place_near(c, sync, sync->tsc - entry->offset);
			return;
		}
	}
	if (known->has_default)
		place_near(c, sync, sync->tsc - known->default_offset);
}

/* Whether the crystal clock links the two: no trace is missing between them. */
static bool are_linked(const struct correlation *c, const struct trace_sync *a,
		       const struct trace_sync *b)
{
	const struct trace_chunk *chunk;
	unsigned int count = timeline_count(c->queue->chunks, a->pos);

	if (!a->has_tma || !b->has_tma || !c->trace->setup.crystal_d ||
	    b->pos - a->pos > RANGE_MAX || !count)
		return false;
	chunk = trace_chunk(c->queue, count - 1);
	return b->pos < chunk->limit;
}

/* Saves reading the packets between them, which is nearly always. */
static bool last_offset_holds(struct correlation *c, const struct trace_sync *before,
			      const struct trace_sync *sync, uint64_t *host_tsc)
{
	const struct tsc_pair *last = timeline_at(clock_of(c, sync->vmcs)->pairs, UINT64_MAX, NULL);
	const struct trace_setup *setup = &c->trace->setup;
	uint64_t elapsed, ticks;
	struct timing t;

	if (!last)
		return false;
	*host_tsc = sync->tsc - last->guest + last->host;
	elapsed = (*host_tsc - sync->fast) - (before->tsc - before->fast);
	if (elapsed >> 32)
		return false;
	timing_init(&t, setup);
	ticks = (elapsed + ROUNDING) * setup->crystal_d / setup->crystal_n;
	return (uint16_t)(before->crystal + ticks) == sync->crystal &&
	       elapsed + ROUNDING - timing_crystal_to_tsc(&t, ticks) <= 2 * ROUNDING;
}

static bool open_range(struct correlation *c, const struct trace_sync *from, uint64_t to)
{
	c->unreadable |=
		!scan_open(&c->scan, c->trace, c->queue, from->pos, MIN(to, c->queue->size));
	return !c->unreadable;
}

static void place_after(struct correlation *c, const struct trace_sync *before,
			struct trace_sync *sync)
{
	struct packet packet;
	uint64_t host_tsc;

	if (last_offset_holds(c, before, sync, &host_tsc)) {
		place(c, sync, host_tsc);
	} else if (open_range(c, before, sync->pos)) {
		do
			scan_next(&c->scan, &packet);
		while (packet.type != PACKET_END);
		if (c->scan.timing.has_crystal)
			place(c, sync,
			      timing_by_crystal(&c->scan.timing, sync->crystal, sync->fast));
	}
}

/* Runs the clock from the guest's TSC up to the first host TSC: the error there is the offset. */
static void place_before(struct correlation *c, struct trace_sync *sync,
			 const struct trace_sync *after)
{
	struct timing guests = {};
	struct packet packet;

	if (!open_range(c, sync, after->pos + PSB_PLUS_SIZE))
		return;
	do {
		struct timing earlier = c->scan.timing;

		scan_next(&c->scan, &packet);
		if (packet.type == PACKET_TSC && !c->scan.tsc_is_guests)
			guests = earlier;
	} while (packet.type != PACKET_END && (packet.type != PACKET_TMA || !guests.has_crystal));
	if (packet.type == PACKET_TMA)
		place_near(c, sync,
			   sync->tsc + c->scan.timing.tsc -
				   timing_by_crystal(&guests, packet.value, packet.extra));
}

static void correlate_queue(struct correlation *c, const struct known_offsets *known)
{
	unsigned int count = c->queue->syncs->len;

	for (unsigned int i = 0; i < count; i++) {
		struct trace_sync *sync = trace_sync(c->queue, i);

		if (is_open(sync))
			place_by_user(c, known, sync);
		if (is_open(sync) && i && sync[-1].has_host_tsc && are_linked(c, sync - 1, sync))
			place_after(c, sync - 1, sync);
	}
	for (unsigned int i = count; i-- > 1;) {
		struct trace_sync *sync = trace_sync(c->queue, i - 1);

		if (is_open(sync) && sync[1].has_host_tsc && are_linked(c, sync, sync + 1))
			place_before(c, sync, sync + 1);
	}
}

/* Returns how many stay open. */
static uint64_t place_by_maps(struct correlation *c, const struct known_offsets *known)
{
	uint64_t unplaced = 0;

	for (unsigned int i = 0; i < c->queue->syncs->len; i++) {
		struct trace_sync *sync = trace_sync(c->queue, i);
		const struct tsc_map *map;

		if (!is_open(sync))
			continue;
		map = g_hash_table_lookup(c->clocks, &sync->vmcs);
		if (!map || !tsc_map_is_known(map))
			map = known->guess ? known->guess(known->ctx, c->queue, sync->tsc) : NULL;
		if (map) {
			const struct trace_piece *piece =
				timeline_at(c->queue->pieces, sync->pos, NULL);

			sync->tsc = timing_widen(tsc_map_to_host(map, sync->tsc), piece->reference);
			sync->has_host_tsc = true;
		}
		unplaced += !map;
	}
	return unplaced;
}

static int sort_or_drop(void *vmcs, void *map, void *unused)
{
	tsc_map_sort(map);
	return !tsc_map_is_known(map);
}

int trace_correlate(struct trace *trace, const struct known_offsets *known, uint64_t *unplaced,
		    struct error *err)
{
	struct correlation c = { trace, .clocks = trace->guest_clocks };

	*unplaced = 0;
	if (!trace->guest_sync_count || trace->setup.timeless)
		return 0;
	trace->guest_clocks = g_hash_table_new(g_int64_hash, g_int64_equal);
	for (unsigned int i = 0; i < trace->queues->len; i++) {
		c.queue = trace_queue(trace, i);
		correlate_queue(&c, known);
	}
	g_hash_table_foreach_remove(c.clocks, sort_or_drop, NULL);
	for (unsigned int i = 0; i < trace->queues->len; i++) {
		c.queue = trace_queue(trace, i);
		*unplaced += place_by_maps(&c, known);
	}
	g_hash_table_unref(trace->guest_clocks);
	trace->guest_clocks = c.clocks;
	scan_release(&c.scan);
	return c.unreadable ? trace_unreadable(trace, err) : 0;
}
