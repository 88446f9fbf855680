// SPDX-License-Identifier: GPL-2.0
#include "pt/flow.h"

#include "perfdata/timeline.h"

#define SWITCH_LEAD_MAX_NS 100000 /* by how much the trace's time may lag a switch record's */
#define CYCLES_PER_INSTRUCTION 2

static const GArray *host_switches(const struct flow *f)
{
	return perf_machine_switches(f->job->places->images->machines->host, f->scan.queue->cpu);
}

/* An estimate cannot be later than the next MTC, for that has not been written yet. */
static uint64_t plausible_time(const struct flow *f)
{
	const struct timing *t = &f->scan.timing;

	return t->has_crystal ? MIN(f->now, t->now + timing_mtc_period(t) - 1) : f->now;
}

void emit_update_place(struct flow *f)
{
	const struct trace_setup *setup = &f->job->trace->setup;
	const GArray *switches = host_switches(f);
	uint64_t tsc = plausible_time(f), time = places_time(setup, tsc), until = UINT64_MAX;
	const struct perf_switch *last = timeline_at(switches, time, &until);
	unsigned int count = timeline_count(switches, time);
	const struct place *old = f->place;

	if (last && last->is_early && f->job->switch_ip && f->enabled)
		count--;
	f->switches = MAX(f->switches, count);
	f->place = f->host = places_host(f->job->places, f->scan.queue, f->switches, time, &until);
	if (f->in_guest) {
		struct place guest =
			places_enter_guest(f->job->places, f->host, f->cr3, time, &until);

		f->place = places_intern(f->job->places, &guest);
	}
	f->until = until == UINT64_MAX ? until : MAX(perf_clock_tsc(&setup->clock, until), tsc + 1);
	if (f->place != old)
		f->trusted = f->depth;
}

void emit_set_time(struct flow *f, uint64_t tsc)
{
	f->now = tsc;
	if (tsc >= f->until)
		emit_update_place(f);
}

void emit_commit(struct flow *f)
{
	emit_set_time(f, MAX(f->now, f->scan.timing.now));
}

/*
 * The last timing packet may be long past. Where the time decides which records apply, as on the
 * way back to user code after an mmap(), perf adds a guess for the instructions since. So do we.
 */
uint64_t emit_estimate(const struct flow *f)
{
	const struct timing *t = &f->scan.timing;
	uint64_t ticks = (f->instructions - f->timed_at) * CYCLES_PER_INSTRUCTION;

	if (t->setup->timeless)
		return 0;
	return t->now +
	       (t->cbr && t->setup->base_ratio ? ticks * t->setup->base_ratio / t->cbr : ticks);
}

void emit_follow_state(struct flow *f)
{
	bool moves =
		f->in_guest != f->scan.in_guest || (f->in_guest && f->cr3 != f->scan.cr3 &&
						    g_hash_table_size(f->place->machine->spaces));

	if (moves || f->mode != f->next_mode) {
		f->trusted = f->depth;
		f->block = NULL;
	}
	f->mode = f->next_mode;
	f->in_guest = f->scan.in_guest;
	f->cr3 = f->scan.cr3;
	if (moves)
		emit_update_place(f);
}

struct flow_event *emit_event(struct flow *f, enum flow_kind kind, uint64_t from, uint64_t to)
{
	*f->out = (struct flow_event){ from, to, f->now, f->place, .kind = kind };
	return f->out++;
}

void emit_sample(struct flow *f, uint64_t from, uint64_t to, unsigned int flags, unsigned int len,
		 uint64_t ticks)
{
	struct flow_event *event =
		emit_event(f, EVENT_INSTRUCTION, from, f->job->weigh_ticks ? ticks : to);

	event->flags = flags;
	event->len = len;
	event->count = f->job->quick ? 1 : f->instructions - f->sampled_at;
	f->sampled_at = f->instructions;
}

static void emit_branch(struct flow *f, const struct transfer *t, uint64_t from, uint64_t to)
{
	bool is_plain = !(t->flags & ~(FLOW_BRANCH | FLOW_CONDITIONAL | FLOW_IN_TX));
	struct flow_event *event;

	if (f->job->detail < (is_plain ? DETAIL_BRANCHES : DETAIL_STACKS))
		return;
	event = emit_event(f, EVENT_BRANCH, from, to);
	event->flags = t->flags;
	event->len = t->len;
}

/* The thread changes here, whichever side of its record the trace's time is on. */
static void enter_switch_to(struct flow *f)
{
	const struct trace_setup *setup = &f->job->trace->setup;
	const GArray *switches = host_switches(f);
	const struct perf_switch *next;

	if (!switches || f->switches == switches->len)
		return;
	next = &g_array_index(switches, struct perf_switch, f->switches);
	if (!next->is_early || next->time > places_time(setup, f->now) + SWITCH_LEAD_MAX_NS)
		return;
	f->switches++;
	f->now = MAX(f->now, perf_clock_tsc(&setup->clock, next->time));
	emit_update_place(f);
}

void emit_transfer(struct flow *f, const struct transfer *t)
{
	uint64_t kernel = f->host->kernel_start;
	bool crosses = t->by_packet && f->in_guest != f->scan.in_guest;

	if (t->by_packet && t->to && t->to < kernel && (!t->from || t->from >= kernel))
		emit_set_time(f, emit_estimate(f));
	else if (t->by_packet)
		emit_commit(f);
	if (t->by_packet && !t->from)
		emit_follow_state(f);
	if (t->sampled)
		emit_sample(f, t->from, t->to, t->flags, t->len, t->ticks);
	if (t->flags & FLOW_TX_ABORT)
		emit_event(f, EVENT_TRANSACTION, t->from, t->to)->flags = t->flags;
	emit_branch(f, t, t->from, crosses && t->from ? 0 : t->to);
	if (t->by_packet)
		emit_follow_state(f);
	if (crosses && t->from && t->to)
		emit_branch(f, t, 0, t->to);
	f->ip = t->to ?: f->ip;
	f->block = NULL;
	if (t->flags & FLOW_END) {
		f->enabled = f->period_is_running = false;
		f->due = 0;
		if (f->job->switch_ip)
			emit_update_place(f);
	} else if (t->to && t->to == f->job->switch_ip && !f->in_guest &&
		   !(t->flags & (FLOW_ASYNC | FLOW_BEGIN))) {
		enter_switch_to(f);
	}
}
