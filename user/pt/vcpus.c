// SPDX-License-Identifier: GPL-2.0
#include "pt/vcpus.h"

#include "base/scoped.h"
#include "perfdata/timeline.h"
#include "pt/visits.h"

#define SLACK_NS 1000 /* an exit has the time of the last MTC before it */

struct ballot {
	int32_t tid, vcpu;
	uint64_t votes;
};

struct poll {
	struct perf_machine *guest;
	const GPtrArray *times;
	bool *is_placed; /* for each vCPU */
	struct intern pairs;
	GArray *ballots; /* by a pair's id, less one */
};

static void poll_release(struct poll *poll)
{
	g_free(poll->is_placed);
	intern_release(&poll->pairs);
	g_array_unref(poll->ballots);
}

static void count_stay(struct poll *poll, int32_t tid, uint64_t from, uint64_t to)
{
	for (unsigned int vcpu = 0; vcpu < poll->times->len; vcpu++) {
		const GArray *times = poll->times->pdata[vcpu];
		struct ballot ballot = { tid, vcpu };
		unsigned int votes =
			timeline_count(times, to) - timeline_count(times, MIN(from, to));
		uint32_t id =
			votes && tid > 0 ? intern_add(&poll->pairs, &ballot, sizeof(uint64_t)) : 0;

		if (id > poll->ballots->len)
			g_array_append_val(poll->ballots, ballot);
		if (id)
			g_array_index(poll->ballots, struct ballot, id - 1).votes += votes;
	}
}

static void count_by_trace(struct poll *poll, struct perf_session *s,
			   const struct trace_queue *queue)
{
	SCOPED(visits) visits = { &s->trace, queue, &s->places };
	uint64_t entered = 0;
	int32_t tid = 0;

	while (visits_next(&visits)) {
		int32_t next = visits.in_guest && visits.thread.pid == poll->guest->pid ?
				       visits.thread.tid :
				       0;

		if (next == tid)
			continue;
		count_stay(poll, tid, entered, visits.time + SLACK_NS);
		entered = visits.time - 1;
		tid = next;
	}
	count_stay(poll, tid, entered, UINT64_MAX);
}

static void count_by_switches(struct poll *poll, const GArray *switches)
{
	for (unsigned int i = 0; switches && i < switches->len; i++) {
		const struct perf_switch *stay = &g_array_index(switches, struct perf_switch, i);

		if (stay->pid == poll->guest->pid)
			count_stay(poll, stay->tid, stay->time,
				   i + 1 < switches->len ? stay[1].time : UINT64_MAX);
	}
}

/* Where the votes are level, VMMs start their vCPU threads in order. */
static int compare_ballots(const void *a, const void *b)
{
	const struct ballot *x = a, *y = b;

	return (x->votes < y->votes) - (x->votes > y->votes) ?:
		       x->vcpu - y->vcpu		     ?:
							       x->tid - y->tid;
}

static void assign(struct poll *poll, int32_t tid, int32_t vcpu)
{
	bool is_polled = (uint32_t)vcpu < poll->times->len;

	if (g_hash_table_contains(poll->guest->vcpus, GINT_TO_POINTER(tid)) ||
	    (is_polled && poll->is_placed[vcpu]))
		return;
	perf_machine_set_vcpu(poll->guest, tid, vcpu);
	if (is_polled)
		poll->is_placed[vcpu] = true;
}

static void assign_by_name(struct poll *poll, const struct perf_machine *host)
{
	GHashTableIter iter;
	void *tid;

	g_hash_table_iter_init(&iter, host->threads);
	while (g_hash_table_iter_next(&iter, &tid, NULL)) {
		struct perf_thread thread =
			perf_machine_thread(host, -1, GPOINTER_TO_INT(tid), UINT64_MAX, NULL);

		if (thread.pid == poll->guest->pid)
			assign(poll, thread.tid, perf_machine_vcpu(poll->guest, &thread));
	}
}

static unsigned int count_unplaced(const struct poll *poll)
{
	unsigned int count = 0;

	for (unsigned int vcpu = 0; vcpu < poll->times->len; vcpu++)
		count += poll->times->pdata[vcpu] && !poll->is_placed[vcpu];
	return count;
}

unsigned int vcpus_identify(struct perf_session *s, struct perf_machine *guest,
			    const GPtrArray *times)
{
	SCOPED(poll)
	poll = { guest, times, g_new0(bool, times->len),
		 .ballots = g_array_new(false, false, sizeof(struct ballot)) };
	const struct perf_machine *host = s->machines.host;

	assign_by_name(&poll, host);
	if (!count_unplaced(&poll))
		return 0;
	for (unsigned int i = 0; s->has_trace && i < s->trace.queues->len; i++)
		count_by_trace(&poll, s, trace_queue(&s->trace, i));
	for (unsigned int cpu = 0; !s->has_trace && cpu < host->cpus->len; cpu++)
		count_by_switches(&poll, perf_machine_switches(host, cpu));
	g_array_sort(poll.ballots, compare_ballots);
	for (unsigned int i = 0; i < poll.ballots->len; i++) {
		const struct ballot *ballot = &g_array_index(poll.ballots, struct ballot, i);

		assign(&poll, ballot->tid, ballot->vcpu);
	}
	return count_unplaced(&poll);
}
