// SPDX-License-Identifier: GPL-2.0
#include "pt/samples.h"

#include <inttypes.h>

#include "base/scoped.h"
#include "perfdata/meta.h"
#include "pt/stacks.h"
#include "symbols/demangle.h"

#define FRAME_CACHE_BITS 15
#define CHAIN_MAX (PERF_RECORD_MAX_SIZE / sizeof(uint64_t))
#define TRACE_BYTES_PER_PERIOD 4096 /* at some ten instructions a byte, 40000 samples in all */

struct cached_frame {
	uint64_t addr, maps;
	const struct perf_machine *machine;
	uint32_t kind, id; /* the space and the flags; the frame */
};

/* Who ran last, which is nearly always who runs next. */
struct cached_place {
	struct place place;
	struct sample sample;
};

struct queue_rest {
	uint64_t instructions;
	struct sample last;
};

struct converter {
	struct perf_session *session;
	struct profile *profile;
	struct sink *sink;
	struct cached_frame *frames;
	struct cached_place places[2];
	uint32_t *chain;
	const struct perf_event *last_event;
	uint32_t last_event_id, trace_event;
	bool weighs_time, follows_calls;
	struct stacks stacks;
	struct queue_rest *rests;
	uint64_t errors;
};

static void converter_release(struct converter *c)
{
	g_free(c->frames);
	g_free(c->chain);
	g_free(c->rests);
	stacks_release(&c->stacks);
}

static enum machine machine_of(const struct perf_file *file)
{
	g_autofree char *arch = perf_meta_arch(file);

	if (file->pt_info || (arch && strstr(arch, "86")))
		return MACHINE_X86;
	return !g_strcmp0(arch, "aarch64") ? MACHINE_ARM64 : MACHINE_UNKNOWN;
}

void samples_set_place(struct sample *sample, const struct perf_session *s, struct profile *profile,
		       const struct place *place)
{
	struct task task = { 0, place->thread.pid, place->thread.tid };

	if (place_is_guest(place)) {
		task.vm = profile_add_vm(profile, &(struct vm){ place->machine->pid,
								.machine = machine_of(&s->file) });
		if (!place->is_guest_thread)
			task.pid = task.tid = -1;
	}
	if (place->thread.comm && (!task.vm || place->is_guest_thread))
		task.comm = profile_add_string(profile, place->thread.comm);
	sample->task = profile_add_task(profile, &task);
	sample->vcpu = place->vcpu;
	sample->cpu = place->cpu;
	sample->host_tid = place->host_tid;
}

static struct sample new_sample(struct converter *c, const struct place *place, bool is_kernel)
{
	struct cached_place *cached = &c->places[place->cpu & 1];
	struct sample sample;

	if (memcmp(&cached->place, place, sizeof(*place))) {
		cached->place = *place;
		samples_set_place(&cached->sample, c->session, c->profile, place);
	}
	sample = cached->sample;
	sample.activity = !place_is_guest(place) ? ACTIVITY_HOST :
			  is_kernel		 ? ACTIVITY_GUEST_KERNEL :
						   ACTIVITY_GUEST_USER;
	return sample;
}

static uint32_t make_frame(struct converter *c, const struct place *place, struct frame *frame,
			   bool is_kernel)
{
	unsigned int back = frame->flags & FRAME_RETURN ? 1 : 0;
	char demangled[DEMANGLED_MAX];
	struct perf_location at;

	place_locate(&c->session->images, place, is_kernel, frame->addr - back, &at);
	if (at.object) {
		struct object object = { profile_add_string(c->profile, at.object) };

		if (at.dso)
			object.build_id = at.dso->build_id;
		frame->object = profile_add_object(c->profile, &object);
		frame->object_addr = at.object_addr + back;
	}
	if (at.function) {
		frame->name = profile_add_string(c->profile, demangle(at.function, demangled));
		frame->name_off = at.function_offset + back;
	}
	return profile_add_frame(c->profile, frame);
}

static uint32_t frame_id(struct converter *c, const struct place *place, uint64_t addr,
			 bool is_kernel, bool is_return)
{
	static const uint16_t spaces[2][2] = { { SPACE_HOST_USER, SPACE_HOST_KERNEL },
					       { SPACE_GUEST_USER, SPACE_GUEST_KERNEL } };
	struct frame frame = { addr, .space = spaces[place_is_guest(place)][is_kernel],
			       .flags = is_return ? FRAME_RETURN : 0 };
	struct cached_frame key = {
		addr, perf_maps_serial(is_kernel ? place->machine->modules : place->thread.maps),
		place->machine, frame.space << 16 | frame.flags
	};
	struct cached_frame *slot =
		&c->frames[(addr + (key.maps << 20) + is_return) * 0x9e3779b97f4a7c15 >>
			   (64 - FRAME_CACHE_BITS)];

	if (memcmp(slot, &key, offsetof(struct cached_frame, id))) {
		key.id = make_frame(c, place, &frame, is_kernel);
		*slot = key;
	}
	return slot->id;
}

/*
 * In a guest's sample from "perf kvm -g" the chain is the host's, which says nothing of the guest.
 * The first address after each change of mode is where the code was, not where it returns to.
 */
static uint32_t recorded_stack(struct converter *c, const struct perf_record *record,
			       const struct place *place)
{
	bool is_kernel = perf_cpumode_is_kernel(perf_record_cpumode(record));
	struct chain_entry entry = { .is_kernel = is_kernel }, last = {};
	struct cursor chain = record->chain;
	uint32_t count = 0, stack = 0;

	while (perf_session_next_in_chain(&chain, &entry)) {
		bool is_return = count && last.is_kernel == entry.is_kernel;

		if (!record->machine_pid && entry.in_guest != place_is_guest(place))
			continue;
		c->chain[count++] = frame_id(c, place, entry.addr, entry.is_kernel, is_return);
		last = entry;
	}
	if (!count)
		c->chain[count++] = frame_id(c, place, record->ip, is_kernel, false);
	while (count)
		stack = profile_push(c->profile, stack, c->chain[--count]);
	return stack;
}

static uint32_t event_id(struct converter *c, const struct perf_event *from)
{
	const struct perf_event_attr *attr = &from->attr;
	struct event event = {};

	if (from == c->last_event)
		return c->last_event_id;
	event.name = profile_add_string(c->profile, from->name);
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK &&
	    attr->sample_period)
		event.period_ns = attr->freq ? 1000000000 / attr->sample_freq : attr->sample_period;
	c->last_event = from;
	return c->last_event_id = profile_add_event(c->profile, &event);
}

static int give(struct converter *c, const struct sample *sample, struct error *err)
{
	return c->sink->sample ? c->sink->sample(c->sink, sample, err) : 0;
}

static int give_loss(struct converter *c, const struct perf_record *record, struct error *err)
{
	struct vcpu_time loss = { record->at.time, .vcpu = -1 };
	struct cursor body = record->body;

	cursor_le64(&body);
	loss.lost[LOSS_RING_FULL] = cursor_le64(&body);
	return c->sink->vcpu_time ? c->sink->vcpu_time(c->sink, &loss, err) : 0;
}

static int take_record(void *ctx, const struct perf_record *record, const struct place *place,
		       struct error *err)
{
	struct converter *c = ctx;
	struct sample sample;

	if (record->raw.type == PERF_RECORD_LOST)
		return give_loss(c, record, err);
	sample = new_sample(c, place, perf_cpumode_is_kernel(perf_record_cpumode(record)));
	sample.time = record->at.time;
	sample.weight = 1;
	sample.event = event_id(c, record->event);
	sample.stack = recorded_stack(c, record, place);
	return give(c, &sample, err);
}

/* Each call keeps the id of the stack that ends in it, so a sample costs only the calls since. */
static uint32_t traced_stack(struct converter *c, const struct place *place, uint64_t ip)
{
	struct call_stack *stack = stacks_find(&c->stacks, place);
	uint32_t known = c->session->itrace.quick ? 0 : stack->depth, depth = known, id;

	while (known && !stack->calls[known - 1].mark)
		known--;
	for (id = known ? stack->calls[known - 1].mark : 0; known < depth; known++) {
		struct call *call = &stack->calls[known];

		id = call->mark = profile_push(c->profile, id,
					       frame_id(c, place, call->resume,
							call->resume >= place->kernel_start,
							!call->was_interrupted));
	}
	return profile_push(c->profile, id,
			    frame_id(c, place, ip, ip >= place->kernel_start, false));
}

static int take_instruction(struct converter *c, struct queue_rest *rest,
			    const struct flow_event *event, struct error *err)
{
	const struct trace_setup *setup = &c->session->trace.setup;
	struct sample sample =
		new_sample(c, event->place, event->from >= event->place->kernel_start);

	sample.time = setup->timeless ? 0 : perf_clock_ns(&setup->clock, event->tsc);
	sample.weight = rest->instructions + event->count;
	if (c->weighs_time)
		sample.weight = perf_clock_ns(&setup->clock, event->tsc + event->to) - sample.time;
	sample.event = c->trace_event;
	sample.stack = traced_stack(c, event->place, event->from);
	*rest = (struct queue_rest){ 0, sample };
	return give(c, &sample, err);
}

/* Ends the time of the queue's last stack, and begins that of the next if the flow goes on. */
static int take_change(struct converter *c, struct queue_rest *rest, const struct flow_event *event,
		       struct error *err)
{
	uint64_t time = perf_clock_ns(&c->session->trace.setup.clock, event->tsc);
	struct sample ended = rest->last;

	rest->last.event = 0;
	if (event->kind == EVENT_BRANCH && event->to && !(event->flags & FLOW_END)) {
		rest->last = new_sample(c, event->place, event->to >= event->place->kernel_start);
		rest->last.time = ended.event ? MAX(time, ended.time) : time;
		rest->last.event = c->trace_event;
		rest->last.stack = traced_stack(c, event->place, event->to);
	}
	ended.weight = time - ended.time;
	return ended.event && time > ended.time && event->kind != EVENT_GAP ? give(c, &ended, err) :
									      0;
}

static int take_flow(void *ctx, unsigned int queue, const struct flow_event *events, size_t count,
		     struct error *err)
{
	struct converter *c = ctx;
	int ret = 0;

	for (const struct flow_event *event = events; !ret && event < events + count; event++) {
		stacks_follow(&c->stacks, event);
		if (c->follows_calls && (event->kind == EVENT_BRANCH ||
					 event->kind == EVENT_ERROR || event->kind == EVENT_GAP))
			ret = take_change(c, &c->rests[queue], event, err);
		if (event->kind == EVENT_INSTRUCTION && !c->follows_calls) {
			ret = take_instruction(c, &c->rests[queue], event, err);
		} else if (event->kind == EVENT_REST) {
			c->rests[queue].instructions += event->count;
		} else if (event->kind == EVENT_ERROR) {
			perf_session_note_error(c->session, event);
			c->errors++;
		}
	}
	return ret;
}

static void prepare_for_trace(struct converter *c, struct session_consumer *consumer)
{
	struct perf_session *s = c->session;
	struct event event = { .unit = UNIT_INSTRUCTIONS };

	c->follows_calls = s->itrace.branches && !s->itrace.instructions && !s->itrace.quick &&
			   !s->trace.setup.timeless;
	if (c->follows_calls) {
		consumer->detail = DETAIL_CALLS;
		s->itrace.unit = PERIOD_NANOSECONDS;
	} else if (!s->itrace.instructions) {
		s->itrace.instructions = consumer->is_phase_free = true;
		s->itrace.unit = PERIOD_INSTRUCTIONS;
		s->itrace.period = s->trace.size / TRACE_BYTES_PER_PERIOD | 1;
	}
	if (s->itrace.quick || !s->trace.setup.has_tnt)
		event.unit = UNIT_SAMPLES;
	else if (s->itrace.unit != PERIOD_INSTRUCTIONS && !s->trace.setup.timeless)
		event.unit = UNIT_NANOSECONDS;
	c->weighs_time = consumer->weigh_ticks = event.unit == UNIT_NANOSECONDS;
	event.name = profile_add_string(c->profile, c->weighs_time ? "time" : "instructions");
	c->trace_event = profile_add_event(c->profile, &event);
	c->rests = g_new0(struct queue_rest, s->trace.queues->len);
}

/* What ran after a queue's last sample goes to that sample's stack, so that the weights add up. */
static int finish_trace(struct converter *c, struct error *err)
{
	g_autofree char *note = NULL;
	int ret = 0;

	for (unsigned int i = 0; !ret && !c->weighs_time && i < c->session->trace.queues->len;
	     i++) {
		c->rests[i].last.weight = c->rests[i].instructions;
		if (c->rests[i].last.event && c->rests[i].instructions)
			ret = give(c, &c->rests[i].last, err);
	}
	if (ret || !c->errors || !c->sink->note)
		return ret;
	note = g_strdup_printf("the trace could not be followed at %" PRIu64
			       " places, which 'guestcc script --itrace=e' lists",
			       c->errors);
	return c->sink->note(c->sink, note, err);
}

int samples_read(struct perf_session *s, struct profile *profile, struct sink *sink,
		 struct error *err)
{
	SCOPED(converter)
	c = { s, profile, sink, g_new0(struct cached_frame, 1 << FRAME_CACHE_BITS),
	      .chain = g_new(uint32_t, CHAIN_MAX) };
	struct session_consumer consumer = { &c, DETAIL_STACKS, .sample = take_record,
					     .flow = take_flow };
	int ret;

	if (s->has_trace)
		prepare_for_trace(&c, &consumer);
	ret = perf_session_run(s, &consumer, err);
	if (!s->has_trace || (ret && ret != -EBADMSG))
		return ret;
	return finish_trace(&c, err) ?: ret;
}
