// SPDX-License-Identifier: GPL-2.0
#include "pt/trace.h"

#include "base/scoped.h"
#include "perfdata/timeline.h"
#include "pt/libipt.h"
#include "pt/timing.h"

#define CHUNK_SIZE (512 << 10)
#define CHUNK_SIZE_MAX (128 << 20) /* twice the longest PSB period that the hardware has */
#define SCAN_SIZE (256 << 10)
#define PSB_PLUS_SIZE_MAX 512
#define PADDING_MAX 7 /* perf pads each piece to a multiple of eight bytes */

static void queue_free(void *data)
{
	struct trace_queue *queue = data;

	g_array_unref(queue->pieces);
	g_array_unref(queue->syncs);
	g_array_unref(queue->chunks);
	g_free(queue);
}

static void clock_free(void *map)
{
	tsc_map_release(map);
	g_free(map);
}

int trace_init(struct trace *trace, const struct perf_file *file, struct error *err)
{
	*trace = (struct trace){
		.file = file,
		.queues = g_ptr_array_new_with_free_func(queue_free),
		.by_idx = g_hash_table_new(NULL, NULL),
		.guest_clocks =
			g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, clock_free),
	};
	if (!libipt_is_present)
		return fail(
			err, ENOTSUP,
			"this build of guestcc has no libipt, and so cannot decode Intel PT; use an x86 machine");
	return trace_setup_read(&trace->setup, file, err);
}

void trace_release(struct trace *trace)
{
	g_clear_pointer(&trace->queues, g_ptr_array_unref);
	g_clear_pointer(&trace->by_idx, g_hash_table_unref);
	g_clear_pointer(&trace->guest_clocks, g_hash_table_unref);
}

static void add_piece(struct trace *trace, const struct perf_auxtrace *from, uint64_t file_offset)
{
	struct trace_queue *queue = g_hash_table_lookup(trace->by_idx, GINT_TO_POINTER(from->idx));
	struct trace_piece piece = { 0, from->size, file_offset, from->reference };

	if (!queue) {
		queue = g_new(struct trace_queue, 1);
		*queue = (struct trace_queue){
			from->idx,
			from->cpu,
			from->tid,
			.pieces = g_array_new(false, false, sizeof(struct trace_piece)),
			.syncs = g_array_new(false, false, sizeof(struct trace_sync)),
			.chunks = g_array_new(false, false, sizeof(struct trace_chunk)),
		};
		g_hash_table_insert(trace->by_idx, GINT_TO_POINTER(from->idx), queue);
		g_ptr_array_add(trace->queues, queue);
	}
	g_array_append_val(queue->pieces, piece);
}

void trace_add_record(struct trace *trace, const struct perf_record *record)
{
	const struct perf_raw *raw = &record->raw;
	struct perf_auxtrace piece;
	const struct perf_id *id;

	if (!raw->in_place)
		return;
	if (raw->type == PERF_RECORD_AUXTRACE && raw->trailer &&
	    record->body.len >= sizeof(piece)) {
		memcpy(&piece, record->body.data, sizeof(piece));
		piece.size = raw->trailer;
		add_piece(trace, &piece, raw->offset + raw->size);
	} else if (raw->type == PERF_RECORD_SAMPLE && record->aux.len &&
		   (id = perf_file_id(trace->file, record->at.id))) {
		piece = (struct perf_auxtrace){ record->aux.len, .idx = id->idx, id->tid, id->cpu };
		if (!trace->setup.timeless)
			piece.reference = perf_clock_tsc(&trace->setup.clock, record->at.time);
		add_piece(trace, &piece, raw->offset + (record->aux.data - raw->bytes));
	}
}

static struct trace_piece *piece_at(const struct trace_queue *queue, unsigned int index)
{
	return &g_array_index(queue->pieces, struct trace_piece, index);
}

bool trace_read(const struct trace *trace, const struct trace_queue *queue, uint64_t from,
		uint64_t to, GByteArray *bytes)
{
	unsigned int index = timeline_count(queue->pieces, from) - 1;
	uint8_t *out = g_byte_array_set_size(bytes, to - from)->data;

	while (from < to) {
		const struct trace_piece *piece = piece_at(queue, index++);
		uint64_t len = MIN(to, piece->pos + piece->len) - from;

		if (!perf_file_read(trace->file, out, len, piece->file_offset + from - piece->pos))
			return false;
		out += len;
		from += len;
	}
	return true;
}

int trace_unreadable(const struct trace *trace, struct error *err)
{
	return fail(err, EIO, "cannot read the trace in %s: did the file change?",
		    trace->file->name);
}

uint64_t trace_file_offset(const struct trace_queue *queue, uint64_t pos)
{
	const struct trace_piece *piece = timeline_at(queue->pieces, pos, NULL);

	return piece->file_offset + pos - piece->pos;
}

struct trace_sync *trace_sync_at(const struct trace_queue *queue, uint64_t pos)
{
	struct trace_sync *sync = timeline_at(queue->syncs, pos, NULL);

	return sync && sync->pos == pos ? sync : NULL;
}

static bool read_piece(const struct trace *trace, const struct trace_piece *piece, uint64_t skip,
		       GByteArray *bytes)
{
	g_byte_array_set_size(bytes, MIN(piece->len - skip, CHUNK_SIZE_MAX));
	return perf_file_read(trace->file, bytes->data, bytes->len, piece->file_offset + skip);
}

/*
 * A snapshot repeats the end of the one before, unless the buffer wrapped in between. The bytes
 * from that one's last PSB on hold its time, and so are found at one place only.
 */
static void remove_overlap(const struct trace *trace, struct trace_piece *old,
			   struct trace_piece *new)
{
	g_autoptr(GByteArray) tail = g_byte_array_new(), head = g_byte_array_new();
	const uint8_t *psb = NULL, *end, *match;
	size_t padding = 0;

	new->after_gap = true;
	if (!old->len || !read_piece(trace, old, old->len - MIN(old->len, CHUNK_SIZE), tail) ||
	    !read_piece(trace, new, 0, head))
		return;
	for (end = tail->data + tail->len; padding < PADDING_MAX && end > tail->data && !end[-1];
	     end--)
		padding++;
	for (const uint8_t *at = tail->data; (at = packet_find_psb(at, end)); at += PSB_SIZE)
		if (!psb || end - at >= 2 * PSB_SIZE)
			psb = at;
	psb = psb ?: tail->data;
	match = end - psb >= PSB_SIZE ? memmem(head->data, head->len, psb, end - psb) : NULL;
	if (!match)
		return;
	old->len -= padding;
	new->file_offset += match - head->data + (end - psb);
	new->len -= match - head->data + (end - psb);
	new->after_gap = false;
}

static void place_pieces(const struct trace *trace, struct trace_queue *queue)
{
	struct trace_piece last = *piece_at(queue, 0);
	uint64_t skipped = 0; /* of @last, which is compared whole */

	for (unsigned int i = 1; i < queue->pieces->len; i++) {
		struct trace_piece *before = piece_at(queue, i - 1), *piece = piece_at(queue, i);
		struct trace_piece whole = *piece;

		if (trace->setup.may_overlap) {
			remove_overlap(trace, &last, piece);
			before->len = last.len - MIN(last.len, skipped);
			skipped = whole.len - piece->len;
			last = whole;
		}
		piece->pos = before->pos + before->len;
	}
	queue->size = piece_at(queue, queue->pieces->len - 1)->pos +
		      piece_at(queue, queue->pieces->len - 1)->len;
}

static void add_sync(struct trace *trace, struct trace_queue *queue, uint64_t pos,
		     struct lexer lexer)
{
	const struct trace_piece *piece = timeline_at(queue->pieces, pos, NULL);
	struct trace_sync sync;
	struct psb_state psb;

	lexer_read_psb(&lexer, &psb);
	sync = (struct trace_sync){ pos,
				    psb.tsc,
				    psb.vmcs,
				    psb.crystal,
				    psb.fast,
				    psb.has_tma,
				    psb.has_tsc && !psb.in_guest,
				    psb.has_tsc && psb.in_guest };
	if (sync.has_host_tsc)
		sync.tsc = timing_widen(psb.tsc, piece->reference);
	g_array_append_val(queue->syncs, sync);
	trace->sync_count++;
	trace->guest_sync_count += sync.in_guest;
}

static bool find_syncs(struct trace *trace, struct trace_queue *queue, uint64_t from,
		       uint64_t limit, GByteArray *bytes)
{
	while (from < limit) {
		SCOPED(lexer) lexer = {};
		uint64_t next = from + SCAN_SIZE;

		if (!trace_read(trace, queue, from, MIN(limit, next + PSB_PLUS_SIZE_MAX), bytes))
			return false;
		lexer_init(&lexer, bytes->data, bytes->len);
		for (;;) {
			uint64_t pos;

			lexer_seek_psb(&lexer);
			pos = from + (lexer.pos - lexer.begin);
			if (lexer.pos == lexer.end || pos >= from + SCAN_SIZE)
				break;
			lexer.pos += PSB_SIZE;
			next = MAX(next, pos + PSB_SIZE);
			add_sync(trace, queue, pos, lexer);
		}
		from = next;
	}
	return true;
}

/* The cuts depend on the trace alone, so the output does not depend on the number of threads. */
static void cut_chunks(struct trace_queue *queue, unsigned int first, uint64_t limit)
{
	for (unsigned int i = first, next; i < queue->syncs->len; i = next) {
		struct trace_chunk chunk = { trace_sync(queue, i - (i > first))->pos,
					     trace_sync(queue, i)->pos, limit, limit };

		next = timeline_count(queue->syncs, chunk.start + CHUNK_SIZE);
		if (next < queue->syncs->len)
			chunk.end = trace_sync(queue, next)->pos;
		if (chunk.start - chunk.lead_in > CHUNK_SIZE_MAX)
			chunk.lead_in = chunk.start;
		if (chunk.end - chunk.start > CHUNK_SIZE_MAX)
			chunk.limit = chunk.end = chunk.start + CHUNK_SIZE_MAX;
		g_array_append_val(queue->chunks, chunk);
	}
}

static bool index_queue(struct trace *trace, struct trace_queue *queue, GByteArray *bytes)
{
	uint64_t from = 0;

	place_pieces(trace, queue);
	trace->size += queue->size;
	for (unsigned int i = 1; i <= queue->pieces->len; i++) {
		uint64_t limit = i < queue->pieces->len ? piece_at(queue, i)->pos : queue->size;
		unsigned int first = queue->syncs->len;

		if (i < queue->pieces->len && !piece_at(queue, i)->after_gap)
			continue;
		if (!find_syncs(trace, queue, from, limit, bytes))
			return false;
		cut_chunks(queue, first, limit);
		from = limit;
	}
	return true;
}

static int compare_queues(const void *a, const void *b)
{
	const struct trace_queue *const *x = a, *const *y = b;

	return ((*x)->idx > (*y)->idx) - ((*x)->idx < (*y)->idx);
}

int trace_index(struct trace *trace, struct error *err)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();

	g_ptr_array_sort(trace->queues, compare_queues);
	for (unsigned int i = 0; i < trace->queues->len; i++)
		if (!index_queue(trace, trace_queue(trace, i), bytes))
			return trace_unreadable(trace, err);
	return 0;
}
