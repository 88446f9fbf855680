// SPDX-License-Identifier: GPL-2.0
#include "pt/inject.h"

#include <inttypes.h>

#include "base/scoped.h"
#include "perfdata/sideband.h"
#include "perfdata/timeline.h"
#include "perfdata/writer.h"
#include "pt/retime.h"
#include "pt/visits.h"

#define COPY_SIZE (256 << 10)
#define ROUND_RECORDS 4096 /* perf holds two rounds in memory */

/* A guest's events get new ids: one for each event and vCPU, in that order. */
struct guest_ids {
	const struct guest_data *data;
	uint64_t first_id;
	unsigned int first_event;
	GArray *index; /* struct perf_id */
	int32_t *pids; /* of the process that each vCPU last switched to, or 0 */
};

struct queue_copy {
	struct retimer retimer;
	unsigned int next_piece;
	struct visits visits;
	bool has_visit;
};

struct injector {
	struct perf_session *session;
	struct perf_writer writer;
	struct guest_ids *guests;
	unsigned int guest_count, queue_count;
	struct queue_copy *queues;
	GByteArray *bytes;
	bool has_index;
	unsigned int round_records;
};

static void injector_release(struct injector *in)
{
	for (unsigned int i = 0; i < in->guest_count; i++) {
		g_clear_pointer(&in->guests[i].index, g_array_unref);
		g_free(in->guests[i].pids);
	}
	for (unsigned int i = 0; i < in->queue_count; i++) {
		retimer_release(&in->queues[i].retimer);
		visits_release(&in->queues[i].visits);
	}
	g_free(in->guests);
	g_free(in->queues);
	g_byte_array_unref(in->bytes);
	perf_writer_release(&in->writer);
}

/* Returns the first id that is free. */
static uint64_t add_host_events(struct injector *in)
{
	const struct perf_file *file = &in->session->file;
	uint64_t free_id = 1;

	for (unsigned int i = 0; i < file->events->len; i++) {
		const GArray *ids = perf_file_event(file, i)->ids;

		for (unsigned int j = 0; j < ids->len; j++)
			free_id = MAX(free_id, g_array_index(ids, uint64_t, j) + 1);
	}
	for (unsigned int i = 0; i < file->events->len; i++) {
		const struct perf_event *event = perf_file_event(file, i);
		struct perf_event_attr attr = event->attr;

		attr.sample_type |= in->guest_count ? PERF_SAMPLE_IDENTIFIER : 0;
		attr.sample_id_all |= !!in->guest_count;
		perf_writer_add_event(&in->writer, &attr, event->name,
				      event->ids->len ? (void *)event->ids->data : &free_id,
				      event->ids->len ?: 1);
		free_id += !event->ids->len;
	}
	return free_id;
}

static int32_t vcpu_thread(const struct perf_machine *machine, int32_t vcpu)
{
	GHashTableIter iter;
	void *tid, *number;

	g_hash_table_iter_init(&iter, machine->vcpus);
	while (g_hash_table_iter_next(&iter, &tid, &number))
		if (GPOINTER_TO_INT(number) == vcpu + 1)
			return GPOINTER_TO_INT(tid);
	return -1;
}

static int add_guest_events(struct injector *in, struct guest_ids *guest, uint64_t *free_id,
			    struct error *err)
{
	const struct guest_data *data = guest->data;
	const struct perf_machine *machine =
		perf_machines_find_guest(&in->session->machines, data->pid);
	g_autofree uint64_t *ids = g_new(uint64_t, data->vcpu_count);

	guest->first_id = *free_id;
	guest->first_event = in->writer.meta.events->len;
	guest->index = g_array_new(false, false, sizeof(struct perf_id));
	guest->pids = g_new0(int32_t, data->vcpu_count);
	for (unsigned int i = 0; i < data->file.events->len; i++) {
		const struct perf_event *event = perf_file_event(&data->file, i);
		struct perf_event_attr attr = event->attr;

		if (attr.sample_type & PERF_SAMPLE_READ)
			return fail(
				err, ENOTSUP,
				"%s has samples that read counters; record it without the :S modifier",
				data->path);
		for (int32_t vcpu = 0; vcpu < data->vcpu_count; vcpu++) {
			struct perf_id id = { ids[vcpu] = (*free_id)++,	  NULL,	     vcpu, -1,
					      vcpu_thread(machine, vcpu), data->pid, vcpu };

			g_array_append_val(guest->index, id);
		}
		attr.sample_type |= PERF_SAMPLE_IDENTIFIER;
		attr.sample_id_all = attr.exclude_host = true;
		attr.exclude_guest = false;
		perf_writer_add_event(&in->writer, &attr, event->name, ids, data->vcpu_count);
	}
	return 0;
}

static void add_build_ids(struct injector *in, const struct perf_file *file, int32_t guest)
{
	for (unsigned int i = 0; i < file->build_ids->len; i++) {
		struct perf_build_id entry =
			g_array_index(file->build_ids, struct perf_build_id, i);

		if (guest != PERF_HOST) {
			entry.machine_pid = guest;
			entry.cpumode = perf_cpumode_is_kernel(entry.cpumode) ?
						PERF_RECORD_MISC_GUEST_KERNEL :
						PERF_RECORD_MISC_GUEST_USER;
		}
		perf_writer_build_id(&in->writer, &entry);
	}
}

static void add_features(struct injector *in)
{
	const uint32_t made_anew = 1 << PERF_FEATURE_BUILD_ID | 1 << PERF_FEATURE_EVENT_DESC |
				   1 << PERF_FEATURE_AUXTRACE | 1 << PERF_FEATURE_DIR_FORMAT |
				   1 << PERF_FEATURE_COMPRESSED;
	const struct perf_file *file = &in->session->file;

	for (int i = 1; i < PERF_FEATURE_KNOWN; i++)
		if (file->features[i] && !(made_anew >> i & 1))
			perf_writer_feature(&in->writer, i,
					    g_bytes_get_data(file->features[i], NULL),
					    g_bytes_get_size(file->features[i]));
	add_build_ids(in, file, PERF_HOST);
	for (unsigned int i = 0; i < in->guest_count; i++)
		add_build_ids(in, &in->guests[i].data->file, in->guests[i].data->pid);
}

static void end_round(struct injector *in)
{
	perf_writer_record(&in->writer, PERF_RECORD_FINISHED_ROUND, 0, NULL, 0, NULL, NULL, NULL);
	in->round_records = 0;
}

static void write_index(struct injector *in)
{
	for (unsigned int i = 0; i < in->guest_count; i++)
		perf_writer_id_index(&in->writer, (void *)in->guests[i].index->data,
				     in->guests[i].index->len);
	in->has_index = true;
}

static struct guest_ids *find_guest(const struct injector *in, int32_t pid)
{
	for (unsigned int i = 0; i < in->guest_count; i++)
		if (in->guests[i].data->pid == pid)
			return &in->guests[i];
	return NULL;
}

static void write_guest_record(struct injector *in, struct perf_record *record)
{
	const struct guest_ids *guest = find_guest(in, record->machine_pid);
	unsigned int event = record->event->index;

	if (record->raw.type == SIDEBAND_RECORD_VCPU || record->raw.type == SIDEBAND_RECORD_SPACE)
		return;
	record->at.id = guest->first_id + (uint64_t)event * guest->data->vcpu_count +
			CLAMP(record->vcpu, 0, guest->data->vcpu_count - 1);
	perf_writer_copy(&in->writer, record,
			 perf_file_event(&in->writer.meta, guest->first_event + event));
}

/* perf knows nothing of CR3: a change of address space becomes a switch to that process. */
static void write_switch(struct injector *in, const struct visits *visit)
{
	struct guest_ids *guest = visit->in_guest ? find_guest(in, visit->thread.pid) : NULL;
	const struct perf_machine *machine =
		guest ? perf_machines_find_guest(&in->session->machines, visit->thread.pid) : NULL;
	int32_t vcpu = machine ? perf_machine_vcpu(machine, &visit->thread) : -1;
	struct perf_stamp at = { visit->time, .cpu = visit->queue->cpu };

	if (vcpu < 0 || !guest->data->is_sideband || vcpu >= guest->data->vcpu_count)
		return;
	at.pid = at.tid = MAX(perf_machine_cr3_pid(machine, visit->cr3, visit->time, NULL), 0);
	if (at.pid + 1 == guest->pids[vcpu])
		return;
	/* The last process may have run since the last MTC; the new one has far to go to user code. */
	if (visit->was_in_guest && visit->scan.timing.has_crystal)
		at.time = perf_clock_ns(&visit->trace->setup.clock,
					visit->scan.timing.now +
						timing_mtc_period(&visit->scan.timing));
	at.id = guest->first_id + vcpu;
	guest->pids[vcpu] = at.pid + 1;
	perf_writer_record(&in->writer, PERF_RECORD_SWITCH, PERF_RECORD_MISC_GUEST_KERNEL, NULL, 0,
			   NULL, perf_file_event(&in->writer.meta, guest->first_event), &at);
}

static void write_switches_before(struct injector *in, uint64_t time)
{
	for (;;) {
		struct queue_copy *first = NULL;

		for (unsigned int i = 0; i < in->queue_count; i++) {
			struct queue_copy *q = &in->queues[i];

			if (q->has_visit && q->visits.time < (first ? first->visits.time : time))
				first = q;
		}
		if (!first)
			return;
		write_switch(in, &first->visits);
		first->has_visit = visits_next(&first->visits);
	}
}

static struct queue_copy *find_queue(const struct injector *in, int32_t idx)
{
	for (unsigned int i = 0; i < in->queue_count; i++)
		if (in->queues[i].retimer.queue->idx == idx)
			return &in->queues[i];
	return NULL;
}

/* Snapshots that follow on from each other become one, without what they repeat. */
static int write_trace(struct injector *in, const struct perf_record *record, struct error *err)
{
	const struct trace *trace = &in->session->trace;
	struct perf_auxtrace header = {};
	const struct trace_piece *piece;
	struct queue_copy *copy;
	const GArray *pieces;
	uint64_t from, to;

	memcpy(&header, record->body.data, MIN(sizeof(header), record->body.len));
	copy = find_queue(in, header.idx);
	pieces = copy ? copy->retimer.queue->pieces : NULL;
	if (!pieces || copy->next_piece == pieces->len)
		return 0;
	piece = timeline_entry(pieces, copy->next_piece);
	if (piece->file_offset != record->raw.offset + record->raw.size)
		return 0;
	from = piece->pos;
	while (++copy->next_piece < pieces->len && trace->setup.may_overlap && !piece[1].after_gap)
		piece++;
	to = piece->pos + piece->len;
	header.size = to - from + (from - to) % 8;
	header.reference = piece->reference;
	perf_writer_auxtrace(&in->writer, &header);
	for (uint64_t pos = from; pos < to; pos += COPY_SIZE) {
		if (!retimer_read(&copy->retimer, pos, MIN(to, pos + COPY_SIZE), in->bytes))
			return trace_unreadable(trace, err);
		perf_writer_bytes(&in->writer, in->bytes->data, in->bytes->len);
	}
	perf_writer_bytes(&in->writer, &(uint64_t){ 0 }, (from - to) % 8);
	return 0;
}

static void write_host_record(struct injector *in, struct perf_record *record)
{
	const struct perf_event *event = perf_file_event(&in->writer.meta, record->event->index);

	if (event->attr.sample_type == record->event->attr.sample_type &&
	    event->attr.sample_id_all == record->event->attr.sample_id_all) {
		perf_writer_bytes(&in->writer, record->raw.bytes, record->raw.size);
	} else {
		if (!perf_file_id(&in->session->file, record->at.id))
			record->at.id = g_array_index(event->ids, uint64_t, 0);
		perf_writer_copy(&in->writer, record, event);
	}
	/* perf forgets a thread's vCPU at its fork. Two rounds make it handle the fork first. */
	if (record->raw.type == PERF_RECORD_FORK && in->has_index &&
	    find_guest(in, record->at.pid)) {
		end_round(in);
		end_round(in);
		write_index(in);
	}
}

static int write_record(struct injector *in, struct perf_record *record, bool is_guests,
			struct error *err)
{
	if (!in->has_index &&
	    (is_guests || record->at.time || record->raw.type == PERF_RECORD_AUXTRACE))
		write_index(in);
	if (record->at.time)
		write_switches_before(in, record->at.time);
	switch (record->raw.type) {
	case PERF_RECORD_AUXTRACE:
		return write_trace(in, record, err);
	case PERF_RECORD_HEADER_TRACING_DATA:
		return fail(err, ENOTSUP, "%s is a pipe with tracepoints; record it to a file",
			    in->session->file.name);
	case PERF_RECORD_HEADER_ATTR:
	case PERF_RECORD_HEADER_BUILD_ID:
	case PERF_RECORD_HEADER_FEATURE:
		return 0;
	}
	if (record->raw.type >= PERF_RECORD_USER_FIRST)
		perf_writer_bytes(&in->writer, record->raw.bytes, record->raw.size);
	else if (is_guests)
		write_guest_record(in, record);
	else
		write_host_record(in, record);
	if (record->at.time && ++in->round_records == ROUND_RECORDS)
		end_round(in);
	return 0;
}

static void start_queues(struct injector *in)
{
	struct perf_session *s = in->session;
	bool follows_cr3 = false;

	for (unsigned int i = 0; i < in->guest_count; i++)
		follows_cr3 |= in->guests[i].data->is_sideband;
	in->queue_count = s->has_trace ? s->trace.queues->len : 0;
	in->queues = g_new0(struct queue_copy, in->queue_count);
	for (unsigned int i = 0; i < in->queue_count; i++) {
		struct queue_copy *copy = &in->queues[i];

		copy->retimer = (struct retimer){ &s->trace, trace_queue(&s->trace, i) };
		copy->visits = (struct visits){ &s->trace, trace_queue(&s->trace, i), &s->places };
		copy->has_visit = follows_cr3 && visits_next(&copy->visits);
	}
}

int inject_write(struct perf_session *s, FILE *out, const char *name, struct error *err)
{
	unsigned int count = s->guests ? s->guests->len : 0;
	SCOPED(injector)
	in = { s, .guests = g_new0(struct guest_ids, count), count, .bytes = g_byte_array_new() };
	SCOPED(merged_reader) reader = {};
	uint64_t free_id = add_host_events(&in);
	struct perf_record *record;
	struct guest_data *from;
	int ret = s->file.events->len ? 0 : fail(err, ENODATA, "%s has no events", s->file.name);

	for (unsigned int i = 0; !ret && i < count; i++) {
		in.guests[i].data = s->guests->pdata[i];
		ret = add_guest_events(&in, &in.guests[i], &free_id, err);
	}
	if (ret)
		return ret;
	start_queues(&in);
	perf_writer_start(&in.writer, out);
	merged_reader_init(&reader, &s->file, s->guests, &s->machines);
	while (!ret && (ret = merged_reader_next(&reader, &record, &from, err)) > 0)
		ret = write_record(&in, record, from, err);
	if (ret)
		return ret;
	write_switches_before(&in, UINT64_MAX);
	add_features(&in);
	return perf_writer_finish(&in.writer, name, err);
}

static int compare_keys(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

void inject_report_offsets(const struct perf_session *s)
{
	g_autoptr(GList) keys =
		s->has_trace ?
			g_list_sort(g_hash_table_get_keys(s->trace.guest_clocks), compare_keys) :
			NULL;

	for (const GList *key = keys; key; key = key->next) {
		const struct tsc_map *map = g_hash_table_lookup(s->trace.guest_clocks, key->data);
		const struct tsc_pair *first = timeline_entry(map->pairs, 0);
		double scale = tsc_map_scale(map);

		if (scale == 1)
			notice(s->notices, "VMCS %#" PRIx64 ": TSC offset %#" PRIx64,
			       *(uint64_t *)key->data,
			       (uint64_t)((int64_t)((first->guest - first->host) << 8) >> 8));
		else
			notice(s->notices,
			       "VMCS %#" PRIx64 ": TSC scaled by %.6f, and %#" PRIx64
			       " at the host's %#" PRIx64,
			       *(uint64_t *)key->data, scale, first->guest, first->host);
	}
}
