// SPDX-License-Identifier: GPL-2.0
#include "perfdata/reader.h"

/* Past these many held bytes the older half goes out, in order as far as we can know. */
#define HOLD_WITHOUT_ROUNDS (32U << 20)
#define HOLD_WITH_ROUNDS (1U << 30)

struct perf_source {
	struct perf_stream stream;
	uint64_t time; /* of its last record */
};

struct held_record {
	uint64_t time, offset;
	uint32_t at; /* in reader->bytes */
	uint32_t in_place;
};

void perf_reader_init(struct perf_reader *reader, struct perf_file *file)
{
	*reader = (struct perf_reader){
		.file = file,
		.sources = g_new0(struct perf_source, file->parts->len),
		.source_count = file->parts->len,
		.held = g_array_new(false, false, sizeof(struct held_record)),
		.bytes = g_byte_array_new(),
		.spare = g_byte_array_new(),
	};
	for (unsigned int i = 0; i < reader->source_count; i++)
		perf_stream_init(&reader->sources[i].stream, file, i);
}

void perf_reader_release(struct perf_reader *reader)
{
	while (reader->source_count)
		perf_stream_release(&reader->sources[--reader->source_count].stream);
	g_clear_pointer(&reader->sources, g_free);
	g_clear_pointer(&reader->held, g_array_unref);
	g_clear_pointer(&reader->bytes, g_byte_array_unref);
	g_clear_pointer(&reader->spare, g_byte_array_unref);
}

static struct held_record *held_at(const struct perf_reader *reader, unsigned int index)
{
	return &g_array_index(reader->held, struct held_record, index);
}

static struct perf_raw held_raw(const struct perf_reader *reader, const struct held_record *held)
{
	const uint8_t *bytes = reader->bytes->data + held->at;
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	return (struct perf_raw){ bytes,       held->offset,  0, header.type, header.misc,
				  header.size, held->in_place };
}

static int compare_times(const void *a, const void *b)
{
	const struct held_record *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

static void sort_held(struct perf_reader *reader)
{
	for (unsigned int i = 1; i < reader->held->len; i++) {
		if (held_at(reader, i - 1)->time > held_at(reader, i)->time) {
			g_array_sort(reader->held, compare_times); /* stable */
			return;
		}
	}
}

static void release_until(struct perf_reader *reader, uint64_t time)
{
	sort_held(reader);
	while (reader->ready < reader->held->len && held_at(reader, reader->ready)->time <= time)
		reader->ready++;
}

static void drop_given(struct perf_reader *reader)
{
	GByteArray *kept = g_byte_array_set_size(reader->spare, 0);

	g_array_remove_range(reader->held, 0, reader->ready);
	for (unsigned int i = 0; i < reader->held->len; i++) {
		struct perf_raw raw = held_raw(reader, held_at(reader, i));

		held_at(reader, i)->at = kept->len;
		g_byte_array_append(kept, raw.bytes, raw.size);
	}
	reader->spare = reader->bytes;
	reader->bytes = kept;
	reader->next = reader->ready = 0;
}

static void hold(struct perf_reader *reader, const struct perf_record *record)
{
	struct held_record held = { record->at.time, record->raw.offset, reader->bytes->len,
				    record->raw.in_place };

	g_array_append_val(reader->held, held);
	g_byte_array_append(reader->bytes, record->raw.bytes, record->raw.size);
	reader->latest = MAX(reader->latest, held.time);
	if (reader->bytes->len > (reader->has_rounds ? HOLD_WITH_ROUNDS : HOLD_WITHOUT_ROUNDS)) {
		sort_held(reader);
		reader->ready = reader->held->len / 2;
	}
}

/* perf has read every buffer since the last round began, so nothing older than that can follow. */
static void end_round(struct perf_reader *reader)
{
	release_until(reader, reader->round_limit);
	reader->round_limit = reader->latest;
	reader->has_rounds = true;
}

static struct perf_source *laggard(const struct perf_reader *reader)
{
	struct perf_source *source = reader->sources;

	for (unsigned int i = 1; i < reader->source_count; i++)
		if (reader->sources[i].time < source->time)
			source = &reader->sources[i];
	return source;
}

static void end_source(struct perf_reader *reader, struct perf_source *source)
{
	perf_stream_release(&source->stream);
	*source = reader->sources[--reader->source_count];
	if (!reader->source_count)
		release_until(reader, UINT64_MAX);
}

/* Reads one record, and returns whether it is to be given at once. */
static bool read_one(struct perf_reader *reader, struct perf_record *record)
{
	struct perf_source *source = laggard(reader);
	int ret = perf_stream_next(&source->stream, &record->raw, &reader->fault);

	if (ret > 0)
		ret = perf_record_parse(reader->file, record, &reader->fault) ?: 1;
	if (ret <= 0) {
		reader->status = ret ?: reader->status;
		end_source(reader, source);
	} else if (record->raw.type == PERF_RECORD_FINISHED_ROUND) {
		if (reader->file->parts->len == 1)
			end_round(reader);
	} else if (record->at.time) {
		source->time = record->at.time;
		hold(reader, record);
	} else {
		return true;
	}
	return false;
}

int perf_reader_next(struct perf_reader *reader, struct perf_record *record, struct error *err)
{
	for (;;) {
		if (reader->next < reader->ready) {
			record->raw = held_raw(reader, held_at(reader, reader->next++));
			return perf_record_parse(reader->file, record, err) ?: 1;
		}
		if (!reader->source_count)
			break;
		if (reader->ready)
			drop_given(reader);
		if (read_one(reader, record))
			return 1;
	}
	if (!reader->status && !reader->file->damage.text[0])
		return 0;
	*err = reader->status ? reader->fault : reader->file->damage;
	return reader->status ?: -EBADMSG;
}
