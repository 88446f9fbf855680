// SPDX-License-Identifier: GPL-2.0
#include "pt/session.h"

#include <inttypes.h>

#include "base/scoped.h"
#include "perfdata/timeline.h"

#define MISSING_FILE_ERRORS_MAX 2 /* for each file, as in perf */

/* Damage is left to the second reading, which reports it after all that came before. */
static void read_host_sideband(struct perf_session *s)
{
	SCOPED(perf_reader) reader = {};
	struct perf_record record;
	struct error later;

	perf_reader_init(&reader, &s->file);
	while (perf_reader_next(&reader, &record, &later) > 0) {
		perf_machines_apply(&s->machines, &record);
		if (s->has_trace)
			trace_add_record(&s->trace, &record);
		s->first_time = s->first_time ?: record.at.time;
		s->last_time = MAX(s->last_time, record.at.time);
	}
}

static void explain_trace(const struct perf_session *s, uint64_t unplaced)
{
	const struct trace *trace = &s->trace;

	if (!trace->size)
		notice(s->notices,
		       "the Intel PT trace in %s is empty: nothing ran that its filters let through%s",
		       s->file.name,
		       trace->setup.may_overlap ?
			       ", or no snapshot was taken (SIGUSR2)" :
			       "; to trace guests, kvm_intel's pt_mode must be 0");
	else if (!trace->sync_count)
		notice(s->notices,
		       "the Intel PT trace in %s has no PSB packet to start from in its %" PRIu64
		       " bytes; record with a larger buffer or a lower psb_period",
		       s->file.name, trace->size);
	if (unplaced)
		notice(s->notices,
		       "at %" PRIu64
		       " places the trace has only a guest's TSC, and no MTC packets link it to "
		       "the host's; give the offset with --vm-time-correlation=OFFSET",
		       unplaced);
	if (trace->size && trace->setup.per_cpu && !trace->setup.has_switches &&
	    !trace->setup.timeless)
		notice(s->notices,
		       "%s has no context switches, so threads may be confused; record with --switch-events",
		       s->file.name);
}

static void widen_times(struct perf_session *s, const struct trace_queue *queue)
{
	const struct trace_piece *last = timeline_at(queue->pieces, UINT64_MAX, NULL);
	const struct perf_clock *clock = &s->trace.setup.clock;

	if (s->trace.setup.timeless || !queue->syncs->len)
		return;
	s->first_time =
		MIN(s->first_time ?: UINT64_MAX, perf_clock_ns(clock, trace_sync(queue, 0)->tsc));
	s->last_time = MAX(s->last_time, perf_clock_ns(clock, last->reference));
}

static int prepare_trace(struct perf_session *s, struct error *err)
{
	uint64_t unplaced;
	int ret = trace_index(&s->trace, err);

	s->offsets.guess = guests_guess_clock;
	s->offsets.ctx = s;
	ret = ret ?: trace_correlate(&s->trace, &s->offsets, &unplaced, err);
	if (ret)
		return ret;
	for (unsigned int i = 0; i < s->trace.queues->len; i++)
		widen_times(s, trace_queue(&s->trace, i));
	explain_trace(s, unplaced);
	return 0;
}

static int open_guests(struct perf_session *s, struct error *err)
{
	for (unsigned int i = 0; s->guests && i < s->guests->len; i++) {
		struct guest_data *guest = s->guests->pdata[i];
		int ret = guest_data_open(guest, &s->machines, err);

		if (ret)
			return ret;
		g_hash_table_insert(s->images.guest_dirs, GINT_TO_POINTER(guest->pid),
				    guest->file.dir);
	}
	return 0;
}

int perf_session_prepare(struct perf_session *s, struct names *names, const struct notices *notices,
			 struct error *err)
{
	int ret = 0;

	s->notices = notices;
	s->has_trace = s->file.pt_info && !s->itrace.off;
	if (s->file.dir)
		guest_data_find(&s->guests, s->file.dir);
	perf_machines_init(&s->machines, s->has_trace || s->guests);
	perf_machines_add_file(&s->machines, &s->file, PERF_HOST);
	perf_images_init(&s->images, &s->machines, names, notices, s->file.dir);
	places_init(&s->places, &s->images);
	pool_init(&s->pool);
	if (s->has_trace) {
		ret = trace_init(&s->trace, &s->file, err);
		s->trace.setup.timeless |= s->itrace.timeless;
		if (!s->file.clock.mult && !s->trace.setup.timeless)
			s->file.clock = s->trace.setup.clock;
	}
	ret = ret ?: open_guests(s, err);
	if (ret || !s->machines.keep_history)
		return ret;
	read_host_sideband(s);
	if (s->has_trace)
		ret = prepare_trace(s, err);
	return ret ?: guests_attach(s, err);
}

void perf_session_release(struct perf_session *s)
{
	pool_release(&s->pool);
	trace_release(&s->trace);
	places_release(&s->places);
	perf_images_release(&s->images);
	perf_machines_release(&s->machines);
	perf_file_release(&s->file);
	known_offsets_release(&s->offsets);
	g_clear_pointer(&s->guests, g_ptr_array_unref);
}

static uint64_t record_time(const struct perf_record *record)
{
	return record->at.time ?: UINT64_MAX;
}

static struct place own_place(struct perf_machine *machine, const struct perf_record *record)
{
	return (struct place){
		machine,
		machine,
		perf_machine_thread(machine, record->at.pid, record->at.tid, record_time(record),
				    NULL),
		machine->kernel_start,
		record->at.cpu,
		record->machine_pid ? -1 : record->at.tid,
		record->vcpu,
		record->machine_pid > 0,
	};
}

struct place perf_session_other_side(struct perf_session *s, const struct perf_record *record,
				     const struct place *place)
{
	if (place_is_guest(place))
		return own_place(s->machines.host, record);
	return places_enter_guest(&s->places, place, 0, record_time(record), NULL);
}

static struct place sample_place(struct perf_session *s, const struct perf_record *record)
{
	struct place host;

	if (record->machine_pid > 0)
		return own_place(perf_images_guest(&s->images, record->machine_pid), record);
	host = own_place(s->machines.host, record);
	return perf_cpumode_is_guest(perf_record_cpumode(record)) ?
		       perf_session_other_side(s, record, &host) :
		       host;
}

bool perf_session_next_in_chain(struct cursor *chain, struct chain_entry *entry)
{
	while (cursor_left(chain)) {
		uint64_t word = cursor_le64(chain);

		if (word < PERF_CONTEXT_MAX) {
			entry->addr = word;
			return true;
		}
		entry->is_kernel = word != PERF_CONTEXT_USER && word != PERF_CONTEXT_GUEST_USER;
		entry->in_guest = word <= PERF_CONTEXT_GUEST;
	}
	return false;
}

bool perf_session_note_error(struct perf_session *s, const struct flow_event *event)
{
	struct perf_dso *dso =
		event->count == FLOW_ERROR_NO_CODE ? (void *)(uintptr_t)event->to : NULL;
	const struct place *place = event->place;

	if (dso) {
		perf_images_explain(&s->images, dso);
		if (!dso->image->elf && !dso->image->kcore.elf &&
		    ++dso->image->misses > MISSING_FILE_ERRORS_MAX)
			return false;
	} else if (event->count == FLOW_ERROR_NO_CODE && place_is_guest(place) &&
		   !place->is_guest_thread && place->owner == place->machine &&
		   !place->machine->is_explained) {
		place->machine->is_explained = true;
		notice(s->notices,
		       "the processes of VM %d are unknown, so its user code is skipped; give --guest-data or --guest-code, or use 'guestcc record --pt'",
		       place->machine->pid);
	} else if (event->count == FLOW_ERROR_BAD_PACKET && !s->has_bad_packet) {
		s->has_bad_packet = true;
		notice(s->notices,
		       "%s has a bad Intel PT packet at offset %#" PRIx64
		       "; decoding goes on at the next PSB",
		       s->file.name, event->to);
	}
	return s->itrace.errors &&
	       !(event->count == FLOW_ERROR_OVERFLOW && s->itrace.hide_overflows) &&
	       !(event->count == FLOW_ERROR_LOST && s->itrace.hide_losses);
}

struct run {
	struct perf_session *session;
	const struct session_consumer *consumer;
	struct blocks blocks;
	struct decoder decoder;
};

static void run_release(struct run *run)
{
	decoder_release(&run->decoder);
	blocks_release(&run->blocks);
}

static void set_period(const struct perf_session *s, struct flow_job *job)
{
	const struct trace_setup *setup = &s->trace.setup;
	struct perf_clock span = { setup->clock.shift, setup->clock.mult };
	uint64_t period = s->itrace.period;

	if (s->itrace.unit == PERIOD_NANOSECONDS && span.mult)
		period = MAX(perf_clock_tsc(&span, period), 1);
	if (s->itrace.unit != PERIOD_INSTRUCTIONS)
		period = 1ULL << (63 - __builtin_clzll(period));
	*(s->itrace.unit == PERIOD_INSTRUCTIONS || setup->timeless ? &job->instruction_period :
								     &job->tick_period) = period;
}

/* A switch is recorded a little before it happens. With the kernel traced, we see it happen. */
static uint64_t find_switch_ip(struct perf_session *s)
{
	const struct trace_setup *setup = &s->trace.setup;

	if (!setup->per_cpu || !setup->has_wide_switches || setup->timeless ||
	    setup->event->attr.exclude_kernel || !s->machines.has_early_switches)
		return 0;
	return perf_images_kernel_symbol(&s->images, s->machines.host, "__switch_to");
}

static void start_decoder(struct run *run)
{
	struct perf_session *s = run->session;
	const struct session_consumer *consumer = run->consumer;
	struct decoder *d = &run->decoder;

	blocks_init(&run->blocks, &s->images);
	*d = (struct decoder){
		.job = { &s->trace, &run->blocks, &s->places, consumer->detail,
			 s->itrace.quick ?: !s->trace.setup.has_tnt,
			 .weigh_ticks = consumer->weigh_ticks, .switch_ip = find_switch_ip(s) },
		.pool = &s->pool,
		.consume = consumer->flow,
		.ctx = consumer->ctx,
	};
	if (s->itrace.instructions && !d->job.quick)
		set_period(s, &d->job);
	d->keeps_phase = d->job.instruction_period > 1 && !consumer->is_phase_free;
	decoder_start(d);
}

static int report_loss(struct run *run, const struct perf_record *record, struct error *err)
{
	struct perf_session *s = run->session;
	struct cursor body = record->body;
	struct place place = own_place(s->machines.host, record);
	struct flow_event event = { .count = FLOW_ERROR_LOST, .kind = EVENT_ERROR };

	cursor_take(&body, 2 * sizeof(uint64_t));
	if (!(cursor_le64(&body) & PERF_AUX_FLAG_TRUNCATED) || !s->trace.queues->len)
		return 0;
	event.place = places_intern(&s->places, &place);
	event.to = record->at.time;
	return run->consumer->flow(run->consumer->ctx, 0, &event, 1, err);
}

static int run_trace_up_to(struct run *run, const struct perf_record *record, struct error *err)
{
	const struct trace_setup *setup = &run->session->trace.setup;
	struct cursor body = record->body;
	int ret = 0;

	if (!setup->timeless && record->at.time)
		ret = decoder_run_until(&run->decoder,
					perf_clock_tsc(&setup->clock, record->at.time), err);
	else if (setup->timeless && record->raw.type == PERF_RECORD_EXIT && cursor_take(&body, 8))
		ret = decoder_run_thread(&run->decoder, cursor_le32(&body), err);
	if (!ret && record->raw.type == PERF_RECORD_AUX && !record->machine_pid)
		ret = report_loss(run, record, err);
	return ret;
}

static int give_sample(struct run *run, const struct perf_file *file, struct perf_record *record,
		       struct error *err)
{
	const struct session_consumer *consumer = run->consumer;
	struct place place = sample_place(run->session, record);
	uint64_t read_format = record->event->attr.read_format;
	int ret = 0;

	if (record->raw.type != PERF_RECORD_SAMPLE || !record->counts.len ||
	    !(read_format & PERF_FORMAT_ID))
		return consumer->sample(consumer->ctx, record, &place, err);
	while (!ret && perf_record_next_count(file, record, read_format))
		ret = consumer->sample(consumer->ctx, record, &place, err);
	return ret;
}

static int run_record(struct run *run, const struct perf_file *file, struct perf_record *record,
		      struct error *err)
{
	struct perf_session *s = run->session;
	int ret = s->has_trace ? run_trace_up_to(run, record, err) : 0;

	if (ret)
		return ret;
	if (record->raw.type == PERF_RECORD_SAMPLE || record->raw.type == PERF_RECORD_LOST)
		return give_sample(run, file, record, err);
	if (!s->machines.keep_history && !perf_machines_apply(&s->machines, record))
		return perf_damaged(file, record->raw.offset,
				    "a record is too short for its fields", err);
	return 0;
}

static int finish_trace(struct run *run, struct error *err)
{
	if (!run->session->has_trace)
		return 0;
	if (run->session->trace.setup.timeless)
		return decoder_run_thread(&run->decoder, -1, err);
	return decoder_run_until(&run->decoder, UINT64_MAX, err);
}

int perf_session_run(struct perf_session *s, const struct session_consumer *consumer,
		     struct error *err)
{
	SCOPED(run) run = { s, consumer };
	SCOPED(merged_reader) reader = {};
	struct perf_record *record;
	struct guest_data *guest;
	int ret;

	if (s->has_trace)
		start_decoder(&run);
	merged_reader_init(&reader, &s->file, s->guests, &s->machines);
	while ((ret = merged_reader_next(&reader, &record, &guest, err)) > 0) {
		ret = run_record(&run, guest ? &guest->file : &s->file, record, err);
		if (ret)
			return ret;
	}
	return finish_trace(&run, err) ?: ret;
}
