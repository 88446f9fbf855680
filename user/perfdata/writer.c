// SPDX-License-Identifier: GPL-2.0
#include "perfdata/writer.h"

#include <sys/mman.h>

#include "perfdata/meta.h"

#define TEXT_MAX 4095
#define ID_INDEX_MAX 1024 /* entries that fit a record */

static void put(GByteArray *to, uint64_t value, size_t size)
{
	value = htole64(value);
	g_byte_array_append(to, (const uint8_t *)&value, size);
}

static void put_if(GByteArray *to, bool wanted, uint64_t value)
{
	if (wanted)
		put(to, value, sizeof(value));
}

/* With its NUL, and padded so that @to ends on a multiple of eight bytes. */
static void put_text(GByteArray *to, const char *text)
{
	g_byte_array_append(to, (const uint8_t *)text, strnlen(text, TEXT_MAX));
	put(to, 0, 8 - to->len % 8);
}

static void put_counted_text(GByteArray *to, const char *text)
{
	size_t len = strlen(text);

	put(to, len + 8 - len % 8, 4);
	g_byte_array_append(to, (const uint8_t *)text, len);
	put(to, 0, 8 - len % 8);
}

static uint64_t pid_and_tid(const struct perf_stamp *at)
{
	return (uint32_t)at->pid | (uint64_t)(uint32_t)at->tid << 32;
}

const struct perf_event *perf_writer_add_event(struct perf_writer *w,
					       const struct perf_event_attr *attr, const char *name,
					       const uint64_t *ids, size_t id_count)
{
	struct perf_event *event;

	if (!w->meta.events) {
		perf_meta_init(&w->meta);
		w->scratch = g_byte_array_new();
		w->build_ids = g_byte_array_new();
		w->trace_index = g_byte_array_new();
	}
	perf_meta_add_event(&w->meta, (struct cursor){ (const void *)attr, sizeof(*attr) },
			    (struct cursor){ (const void *)ids, id_count * sizeof(*ids) });
	event = perf_file_event(&w->meta, w->meta.events->len - 1);
	if (name) {
		g_free(event->name);
		event->name = g_strdup(name);
	}
	return event;
}

void perf_writer_bytes(struct perf_writer *w, const void *bytes, size_t len)
{
	if (len)
		fwrite_unlocked(bytes, 1, len, w->out);
	w->offset += len;
}

static size_t attr_table_size(const struct perf_writer *w)
{
	return w->meta.events->len * (sizeof(struct perf_event_attr) + sizeof(struct perf_section));
}

void perf_writer_start(struct perf_writer *w, FILE *out)
{
	struct perf_section ids = { sizeof(struct perf_header) + attr_table_size(w) };

	w->out = out;
	perf_writer_bytes(w, &(struct perf_header){}, sizeof(struct perf_header));
	for (unsigned int i = 0; i < w->meta.events->len; i++) {
		const struct perf_event *event = perf_file_event(&w->meta, i);

		ids.offset += ids.size;
		ids.size = event->ids->len * sizeof(uint64_t);
		perf_writer_bytes(w, &event->attr, sizeof(event->attr));
		perf_writer_bytes(w, &ids, sizeof(ids));
	}
	for (unsigned int i = 0; i < w->meta.events->len; i++) {
		const GArray *array = perf_file_event(&w->meta, i)->ids;

		perf_writer_bytes(w, array->data, array->len * sizeof(uint64_t));
	}
	w->data_start = w->offset;
}

static GByteArray *begin_record(struct perf_writer *w)
{
	return g_byte_array_set_size(w->scratch, 0);
}

static void end_record(struct perf_writer *w, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + w->scratch->len };

	w->too_long |= header.size != sizeof(header) + w->scratch->len;
	perf_writer_bytes(w, &header, sizeof(header));
	perf_writer_bytes(w, w->scratch->data, w->scratch->len);
}

static void put_ids_and_cpu(GByteArray *to, uint64_t fields, const struct perf_stamp *at)
{
	put_if(to, fields & PERF_SAMPLE_ID, at->id);
	put_if(to, fields & PERF_SAMPLE_STREAM_ID, at->id);
	put_if(to, fields & PERF_SAMPLE_CPU, (uint32_t)at->cpu);
}

void perf_writer_record(struct perf_writer *w, uint32_t type, uint16_t misc, const void *body,
			size_t len, const char *text, const struct perf_event *event,
			const struct perf_stamp *at)
{
	uint64_t fields = event && event->attr.sample_id_all ? event->attr.sample_type : 0;
	GByteArray *to = g_byte_array_append(begin_record(w), body, len);

	if (text)
		put_text(to, text);
	put(to, 0, -to->len % 8);
	if (fields && at) {
		put_if(to, fields & PERF_SAMPLE_TID, pid_and_tid(at));
		put_if(to, fields & PERF_SAMPLE_TIME, at->time);
		put_ids_and_cpu(to, fields, at);
		put_if(to, fields & PERF_SAMPLE_IDENTIFIER, at->id);
	}
	end_record(w, type, misc);
}

static GByteArray *begin_sample(struct perf_writer *w, uint64_t fields, const struct perf_stamp *at,
				uint64_t ip, uint64_t addr)
{
	GByteArray *to = begin_record(w);

	put_if(to, fields & PERF_SAMPLE_IDENTIFIER, at->id);
	put_if(to, fields & PERF_SAMPLE_IP, ip);
	put_if(to, fields & PERF_SAMPLE_TID, pid_and_tid(at));
	put_if(to, fields & PERF_SAMPLE_TIME, at->time);
	put_if(to, fields & PERF_SAMPLE_ADDR, addr);
	put_ids_and_cpu(to, fields, at);
	return to;
}

void perf_writer_copy(struct perf_writer *w, const struct perf_record *record,
		      const struct perf_event *event)
{
	const struct perf_raw *raw = &record->raw;
	struct cursor body = record->body;

	if (raw->type != PERF_RECORD_SAMPLE) {
		perf_writer_record(w, raw->type, raw->misc, body.data, body.len, NULL, event,
				   &record->at);
		return;
	}
	cursor_take(&body,
		    begin_sample(w, record->event->attr.sample_type, &record->at, 0, 0)->len);
	g_byte_array_append(
		begin_sample(w, event->attr.sample_type, &record->at, record->ip, record->addr),
		body.data + body.off, cursor_left(&body));
	end_record(w, raw->type, raw->misc);
}

void perf_writer_sample(struct perf_writer *w, uint16_t misc, const struct perf_event *event,
			const struct perf_stamp *at, uint64_t ip, uint64_t period,
			const uint64_t *chain, size_t chain_len)
{
	uint64_t fields = event->attr.sample_type;
	GByteArray *to = begin_sample(w, fields, at, ip, 0);

	put_if(to, fields & PERF_SAMPLE_PERIOD, period);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		chain_len = MIN(chain_len, (PERF_RECORD_MAX_SIZE - to->len) / sizeof(*chain) - 2);
		put(to, chain_len, 8);
		g_byte_array_append(to, (const uint8_t *)chain, chain_len * sizeof(*chain));
	}
	end_record(w, PERF_RECORD_SAMPLE, misc);
}

void perf_writer_mmap(struct perf_writer *w, uint16_t misc, uint64_t start, uint64_t len,
		      uint64_t pgoff, const char *path, const struct perf_event *event,
		      const struct perf_stamp *at)
{
	const uint64_t prot_and_flags = PROT_READ | PROT_EXEC | (uint64_t)MAP_PRIVATE << 32;
	const uint64_t body[] = { pid_and_tid(at), start, len, pgoff, 0, 0, 0, prot_and_flags };

	perf_writer_record(w, PERF_RECORD_MMAP2, misc, body, sizeof(body), path, event, at);
}

void perf_writer_id_index(struct perf_writer *w, const struct perf_id *ids, size_t count)
{
	for (size_t n; (n = MIN(count, ID_INDEX_MAX)); ids += n, count -= n) {
		GByteArray *to = begin_record(w);

		put(to, n, 8);
		for (size_t i = 0; i < n; i++) {
			put(to, ids[i].id, 8);
			put(to, ids[i].idx, 8);
			put(to, ids[i].cpu, 8);
			put(to, ids[i].tid, 8);
		}
		for (size_t i = 0; i < n && ids->machine_pid; i++) {
			put(to, ids[i].machine_pid, 8);
			put(to, ids[i].vcpu, 8);
		}
		end_record(w, PERF_RECORD_ID_INDEX, 0);
	}
}

void perf_writer_auxtrace(struct perf_writer *w, const struct perf_auxtrace *trace)
{
	put(w->trace_index, w->offset, 8);
	put(w->trace_index, sizeof(struct perf_event_header) + sizeof(*trace), 8);
	perf_writer_record(w, PERF_RECORD_AUXTRACE, 0, trace, sizeof(*trace), NULL, NULL, NULL);
}

void perf_writer_build_id(struct perf_writer *w, const struct perf_build_id *entry)
{
	GByteArray *to = begin_record(w);

	put(to, entry->machine_pid, 4);
	g_byte_array_append(to, entry->id.bytes, BUILD_ID_MAX);
	put(to, entry->id.len, 4);
	put_text(to, entry->path);
	put(w->build_ids, 0, 4);
	put(w->build_ids, entry->cpumode | PERF_BUILD_ID_HAS_SIZE, 2);
	put(w->build_ids, sizeof(struct perf_event_header) + to->len, 2);
	g_byte_array_append(w->build_ids, to->data, to->len);
}

void perf_writer_feature(struct perf_writer *w, enum perf_feature feature, const void *bytes,
			 size_t len)
{
	g_bytes_unref(w->meta.features[feature]);
	w->meta.features[feature] = g_bytes_new(bytes, len);
}

void perf_writer_string_feature(struct perf_writer *w, enum perf_feature feature, const char *text)
{
	put_counted_text(begin_record(w), text);
	perf_writer_feature(w, feature, w->scratch->data, w->scratch->len);
}

static void describe_events(struct perf_writer *w)
{
	GByteArray *to = begin_record(w);

	put(to, w->meta.events->len, 4);
	put(to, sizeof(struct perf_event_attr), 4);
	for (unsigned int i = 0; i < w->meta.events->len; i++) {
		const struct perf_event *event = perf_file_event(&w->meta, i);

		g_byte_array_append(to, (const uint8_t *)&event->attr, sizeof(event->attr));
		put(to, event->ids->len, 4);
		put_counted_text(to, event->name);
		g_byte_array_append(to, (const uint8_t *)event->ids->data, event->ids->len * 8);
	}
	perf_writer_feature(w, PERF_FEATURE_EVENT_DESC, to->data, to->len);
}

static void add_own_features(struct perf_writer *w)
{
	describe_events(w);
	if (w->build_ids->len)
		perf_writer_feature(w, PERF_FEATURE_BUILD_ID, w->build_ids->data,
				    w->build_ids->len);
	if (w->trace_index->len) {
		put(begin_record(w), w->trace_index->len / sizeof(struct perf_section), 8);
		g_byte_array_append(w->scratch, w->trace_index->data, w->trace_index->len);
		perf_writer_feature(w, PERF_FEATURE_AUXTRACE, w->scratch->data, w->scratch->len);
	}
}

/* Returns the header's bitmap. */
static uint64_t write_features(struct perf_writer *w)
{
	GBytes *const *features = w->meta.features;
	struct perf_section where = { w->offset };
	uint64_t present = 0;

	for (int i = 0; i < PERF_FEATURE_KNOWN; i++)
		where.offset += features[i] ? sizeof(where) : 0;
	for (int i = 0; i < PERF_FEATURE_KNOWN; i++) {
		if (!features[i])
			continue;
		present |= 1ULL << i;
		where.offset += where.size;
		where.size = g_bytes_get_size(features[i]);
		perf_writer_bytes(w, &where, sizeof(where));
	}
	for (int i = 0; i < PERF_FEATURE_KNOWN; i++)
		if (features[i])
			perf_writer_bytes(w, g_bytes_get_data(features[i], NULL),
					  g_bytes_get_size(features[i]));
	return present;
}

int perf_writer_finish(struct perf_writer *w, const char *name, struct error *err)
{
	struct perf_header header = {
		.size = sizeof(header),
		.attr_size = sizeof(struct perf_event_attr) + sizeof(struct perf_section),
		.attrs = { sizeof(header), attr_table_size(w) },
		.data = { w->data_start, w->offset - w->data_start },
	};

	if (w->too_long)
		return fail(err, E2BIG, "cannot write %s: a record would be over 64 KiB", name);
	memcpy(header.magic, PERF_MAGIC, sizeof(header.magic));
	add_own_features(w);
	header.features[0] = write_features(w);
	if (fseek(w->out, 0, SEEK_SET) || !fwrite(&header, sizeof(header), 1, w->out) ||
	    fflush(w->out) || ferror(w->out))
		return fail_errno(err, "cannot write %s", name);
	return 0;
}

void perf_writer_release(struct perf_writer *w)
{
	perf_meta_release(&w->meta);
	g_clear_pointer(&w->scratch, g_byte_array_unref);
	g_clear_pointer(&w->build_ids, g_byte_array_unref);
	g_clear_pointer(&w->trace_index, g_byte_array_unref);
}
