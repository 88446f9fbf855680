// SPDX-License-Identifier: GPL-2.0
#include "perfdata/stream.h"

#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

#include "perfdata/meta.h"

#define WINDOW_SIZE (128 << 10)
#define HEADER_SIZE sizeof(struct perf_event_header)

int perf_damaged(const struct perf_file *file, uint64_t offset, const char *what, struct error *err)
{
	return fail(err, EBADMSG, "%s is damaged at offset %#" PRIx64 ": %s", file->name, offset,
		    what);
}

void perf_stream_init(struct perf_stream *stream, struct perf_file *file, unsigned int part)
{
	*stream = (struct perf_stream){
		.file = file,
		.part = &g_array_index(file->parts, struct perf_part, part),
		.is_first = !part,
		.plain.bytes = g_malloc(WINDOW_SIZE),
	};
	stream->offset = stream->part->start;
}

void perf_stream_release(struct perf_stream *stream)
{
	g_free(stream->plain.bytes);
	g_free(stream->unpacked.bytes);
	ZSTD_freeDCtx(stream->zstd);
}

/* Takes the window's next record if it is whole, or is too short to be one. */
static bool window_take(struct perf_window *w, struct perf_raw *raw)
{
	struct perf_event_header header;

	if (w->end - w->start < sizeof(header))
		return false;
	memcpy(&header, w->bytes + w->start, sizeof(header));
	if (w->end - w->start < header.size)
		return false;
	*raw = (struct perf_raw){ w->bytes + w->start, .type = header.type, .misc = header.misc,
				  .size = header.size };
	w->start += header.size;
	return true;
}

static void window_shift(struct perf_window *w)
{
	memmove(w->bytes, w->bytes + w->start, w->end - w->start);
	w->end -= w->start;
	w->start = 0;
}

/* All compressed records of a part are one zstd stream, and a record may straddle two of them. */
static int next_unpacked(struct perf_stream *s, struct perf_raw *raw, struct error *err)
{
	while (!window_take(&s->unpacked, raw)) {
		ZSTD_inBuffer in = { s->packed.data, s->packed.len, s->packed.off };
		ZSTD_outBuffer out;
		size_t ret;

		if (!s->may_unpack)
			return 0;
		window_shift(&s->unpacked);
		out = (ZSTD_outBuffer){ s->unpacked.bytes, WINDOW_SIZE, s->unpacked.end };
		ret = ZSTD_decompressStream(s->zstd, &out, &in);
		if (ZSTD_isError(ret))
			return perf_damaged(s->file, s->packed_offset, ZSTD_getErrorName(ret), err);
		s->packed.off = in.pos;
		s->unpacked.end = out.pos;
		s->may_unpack = in.pos < in.size || out.pos == out.size;
	}
	raw->offset = s->packed_offset;
	if (raw->size < HEADER_SIZE)
		return perf_damaged(s->file, raw->offset, "a compressed record has no length", err);
	return 1;
}

static int start_unpacking(struct perf_stream *s, const struct perf_raw *raw, struct error *err)
{
	struct cursor body = perf_raw_body(raw);

	s->packed =
		raw->type == PERF_RECORD_COMPRESSED ? body : perf_slice(&body, cursor_le64(&body));
	if (body.overrun)
		return perf_damaged(s->file, raw->offset, "compressed data overruns its record",
				    err);
	if (!s->zstd) {
		s->zstd = ZSTD_createDCtx();
		s->unpacked.bytes = g_malloc(WINDOW_SIZE);
	}
	s->packed_offset = raw->offset;
	s->may_unpack = true;
	return 0;
}

static int refill(struct perf_stream *s, struct error *err)
{
	struct perf_window *w = &s->plain;
	uint64_t from;
	ssize_t got;

	window_shift(w);
	from = s->offset + w->end;
	got = pread(s->part->fd, w->bytes + w->end, MIN(WINDOW_SIZE - w->end, s->part->end - from),
		    from);
	if (got < 0)
		return fail_errno(err, "cannot read %s at offset %#" PRIx64, s->file->name, from);
	w->end += got;
	return 0;
}

/* A trace that is cut still counts as far as it goes; the next call reports the cut. */
static void skip_trailer(struct perf_stream *s, struct perf_raw *raw)
{
	struct cursor body = perf_raw_body(raw);
	uint64_t size = cursor_uint(&body, raw->type == PERF_RECORD_AUXTRACE ? 8 : 4);

	raw->trailer = MIN(size, s->part->end - s->offset);
	s->offset += raw->trailer + (raw->trailer < size);
	s->plain.start += MIN(raw->trailer, s->plain.end - s->plain.start);
}

static int at_end(const struct perf_stream *s, struct error *err)
{
	if (s->offset != s->part->promised_end || s->unpacked.start != s->unpacked.end)
		return fail(err, EBADMSG, "%s is cut short at offset %#" PRIx64, s->file->name,
			    MIN(s->offset, s->part->end));
	return 0;
}

static int next_plain(struct perf_stream *s, struct perf_raw *raw, struct error *err)
{
	if (s->offset >= s->part->end)
		return at_end(s, err);
	if (!window_take(&s->plain, raw)) {
		int ret = refill(s, err);

		if (ret)
			return ret;
		if (!window_take(&s->plain, raw))
			return at_end(s, err);
	}
	if (raw->size < HEADER_SIZE)
		return perf_damaged(s->file, s->offset, "a record is shorter than its header", err);
	raw->offset = s->offset;
	raw->in_place = s->is_first;
	s->offset += raw->size;
	if (raw->type == PERF_RECORD_AUXTRACE || raw->type == PERF_RECORD_HEADER_TRACING_DATA)
		skip_trailer(s, raw);
	return 1;
}

static int absorb(struct perf_stream *s, const struct perf_raw *raw, struct error *err)
{
	if (!s->is_first || raw->offset < s->file->absorbed)
		return 1;
	if (!perf_meta_absorb(s->file, raw->type, raw->misc, perf_raw_body(raw)))
		return perf_damaged(s->file, raw->offset, "a header record makes no sense", err);
	s->file->absorbed = s->offset;
	return 1;
}

int perf_stream_next(struct perf_stream *s, struct perf_raw *raw, struct error *err)
{
	for (;;) {
		int ret = s->zstd ? next_unpacked(s, raw, err) : 0;

		if (ret)
			return ret;
		ret = next_plain(s, raw, err);
		if (ret <= 0 || raw->type < PERF_RECORD_USER_FIRST)
			return ret;
		if (raw->type != PERF_RECORD_COMPRESSED && raw->type != PERF_RECORD_COMPRESSED2)
			return absorb(s, raw, err);
		ret = start_unpacking(s, raw, err);
		if (ret)
			return ret;
	}
}
