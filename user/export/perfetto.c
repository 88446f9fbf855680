// SPDX-License-Identifier: GPL-2.0
/*
 * A Trace of Perfetto's protos/perfetto/trace/, whose field numbers these are. A VM is a process
 * and each lane is a thread. Samples become call stack samples; traced flow, in which each stack
 * has a length, becomes nested slices.
 */
#include "base/scoped.h"
#include "export/export.h"
#include "export/lanes.h"
#include "export/proto.h"

/* clang-format off */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_TRACK_EVENT, PACKET_INTERNED, PACKET_FLAGS,
       PACKET_TRACK = 60, PACKET_PERF_SAMPLE = 66 };
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_PROCESS = 3, TRACK_THREAD };
enum { TASK_PID = 1, THREAD_TID, THREAD_NAME = 5, PROCESS_NAME };
enum { EVENT_TYPE = 9, EVENT_NAME_ID, EVENT_TRACK };
enum { SLICE_BEGIN = 1, SLICE_END };
enum { INTERNED_EVENT_NAME = 2, INTERNED_FUNCTION_NAME = 5, INTERNED_FRAME, INTERNED_CALLSTACK,
       INTERNED_PATH = 17, INTERNED_MAPPING = 19 };
enum { ENTRY_ID = 1, ENTRY_TEXT };
enum { FRAME_NAME_ID = 2, FRAME_MAPPING_ID, FRAME_ADDRESS };
enum { MAPPING_PATH_IDS = 7 };
enum { CALLSTACK_FRAME_IDS = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID, SAMPLE_TID, SAMPLE_CALLSTACK };
/* clang-format on */

#define BATCH (64 << 10)
#define FIRST_TID (1 << 24) /* above every pid: lanes are no threads of the host */

struct perfetto {
	const struct tally *tally;
	struct lanes lanes;
	struct calltree tree;
	bool *sent; /* by node: its call stack has been interned */
	GArray *path, *open; /* nodes, root first: those of a tick, and those with an open slice */
	GByteArray *to;
	FILE *out;
};

static void perfetto_release(struct perfetto *p)
{
	fwrite(p->to->data, 1, p->to->len, p->out);
	lanes_release(&p->lanes);
	calltree_release(&p->tree);
	g_free(p->sent);
	g_array_unref(p->path);
	g_array_unref(p->open);
	g_byte_array_unref(p->to);
}

/* Where a packet and the one message in it start. */
struct packet {
	unsigned int outer, inner;
};

static struct packet packet_open(struct perfetto *p, unsigned int field, const uint64_t *time)
{
	struct packet packet = { proto_open(p->to, TRACE_PACKET) };

	if (time)
		proto_number(p->to, PACKET_TIME, *time);
	proto_number(p->to, PACKET_SEQUENCE, 1);
	proto_number(p->to, PACKET_FLAGS, NEEDS_STATE);
	packet.inner = proto_open(p->to, field);
	return packet;
}

static void packet_close(struct perfetto *p, struct packet packet)
{
	proto_close(p->to, packet.inner);
	proto_close(p->to, packet.outer);
	if (p->to->len >= BATCH) {
		fwrite(p->to->data, 1, p->to->len, p->out);
		g_byte_array_set_size(p->to, 0);
	}
}

static unsigned int entry_open(struct perfetto *p, unsigned int table, uint64_t id)
{
	unsigned int start = proto_open(p->to, table);

	proto_number(p->to, ENTRY_ID, id);
	return start;
}

static void put_text_entry(struct perfetto *p, unsigned int table, uint64_t id, const char *text,
			   const char *suffix)
{
	unsigned int start = entry_open(p, table, id);

	proto_string(p->to, ENTRY_TEXT, text, suffix);
	proto_close(p->to, start);
}

/* A function's id also serves its name, its frame and its mapping. */
static void put_function(struct perfetto *p, uint32_t id, bool for_slices)
{
	struct packet packet = packet_open(p, PACKET_INTERNED, NULL);
	unsigned int start;

	put_text_entry(p, for_slices ? INTERNED_EVENT_NAME : INTERNED_FUNCTION_NAME, id,
		       calltree_name(&p->tree, id), calltree_suffix(&p->tree, id));
	if (!for_slices) {
		put_text_entry(p, INTERNED_PATH, id, calltree_object(&p->tree, id), "");
		start = entry_open(p, INTERNED_MAPPING, id);
		proto_number(p->to, MAPPING_PATH_IDS, id);
		proto_close(p->to, start);
		start = entry_open(p, INTERNED_FRAME, id);
		proto_number(p->to, FRAME_NAME_ID, id);
		proto_number(p->to, FRAME_MAPPING_ID, id);
		proto_number(p->to, FRAME_ADDRESS, id);
		proto_close(p->to, start);
	}
	packet_close(p, packet);
}

/* Two VMs may have had one pid, so the VM's id stands for it. Perfetto reserves 0. */
static uint32_t pid_of(const struct lane *lane)
{
	return lane->vm + 1;
}

static void put_track(struct perfetto *p, const struct lane *lane, uint32_t tid)
{
	struct packet packet = packet_open(p, PACKET_TRACK, NULL);
	unsigned int start;

	proto_number(p->to, TRACK_UUID, tid ?: pid_of(lane));
	start = proto_open(p->to, tid ? TRACK_THREAD : TRACK_PROCESS);
	proto_number(p->to, TASK_PID, pid_of(lane));
	if (tid) {
		proto_number(p->to, THREAD_TID, tid);
		proto_string(p->to, THREAD_NAME, lane->name, "");
	} else {
		proto_string(p->to, PROCESS_NAME, roster_vm(&p->lanes.roster, lane->vm), "");
	}
	proto_close(p->to, start);
	packet_close(p, packet);
}

static uint32_t leaf_of(struct perfetto *p, const struct tick *tick)
{
	return calltree_place(&p->tree, &p->lanes.roster, tally_row(p->tally, tick->row));
}

static uint32_t function_at(const struct perfetto *p, unsigned int depth)
{
	return calltree_call(&p->tree, g_array_index(p->path, uint32_t, depth))->function;
}

static void put_sample(struct perfetto *p, const struct lane *lane, uint32_t tid,
		       const struct tick *tick)
{
	uint32_t leaf = leaf_of(p, tick);
	struct packet packet;

	if (!p->sent[leaf]) {
		unsigned int start;

		packet = packet_open(p, PACKET_INTERNED, NULL);
		start = entry_open(p, INTERNED_CALLSTACK, leaf);
		calltree_path(&p->tree, leaf, p->path);
		for (unsigned int i = 0; i < p->path->len; i++)
			proto_number(p->to, CALLSTACK_FRAME_IDS, function_at(p, i));
		proto_close(p->to, start);
		packet_close(p, packet);
		p->sent[leaf] = true;
	}
	packet = packet_open(p, PACKET_PERF_SAMPLE, &tick->time);
	proto_number(p->to, SAMPLE_CPU, MAX(tick->cpu, 0));
	proto_number(p->to, SAMPLE_PID, pid_of(lane));
	proto_number(p->to, SAMPLE_TID, tid);
	proto_number(p->to, SAMPLE_CALLSTACK, leaf);
	packet_close(p, packet);
}

static void put_edge(struct perfetto *p, uint32_t tid, uint64_t time, uint32_t function)
{
	struct packet packet = packet_open(p, PACKET_TRACK_EVENT, &time);

	proto_number(p->to, EVENT_TYPE, function ? SLICE_BEGIN : SLICE_END);
	if (function)
		proto_number(p->to, EVENT_NAME_ID, function);
	proto_number(p->to, EVENT_TRACK, tid);
	packet_close(p, packet);
}

/* Ends the open slices that are not on the way to @leaf, and begins those that are. */
static void move_to(struct perfetto *p, uint32_t tid, uint64_t time, uint32_t leaf)
{
	GArray *was = p->open;
	unsigned int shared = 0;

	calltree_path(&p->tree, leaf, p->path);
	while (shared < MIN(was->len, p->path->len) &&
	       g_array_index(was, uint32_t, shared) == g_array_index(p->path, uint32_t, shared))
		shared++;
	for (unsigned int i = was->len; i > shared; i--)
		put_edge(p, tid, time, 0);
	for (unsigned int i = shared; i < p->path->len; i++)
		put_edge(p, tid, time, function_at(p, i));
	p->open = p->path;
	p->path = was;
}

static void put_slices(struct perfetto *p, const struct lane *lane, uint32_t tid)
{
	uint64_t end = 0;

	for (const struct tick *tick = lane->ticks; tick < lane->ticks + lane->count; tick++) {
		if (tick->time > end)
			move_to(p, tid, end, 0);
		end = MAX(end, tick->time);
		move_to(p, tid, end, leaf_of(p, tick));
		end += tick->weight;
	}
	move_to(p, tid, end, 0);
}

int export_perfetto(const struct export_job *job, struct error *err)
{
	bool slices = tally_event(job->tally)->unit == UNIT_NANOSECONDS;
	SCOPED(perfetto)
	p = {
		.tally = job->tally,
		.path = g_array_new(false, false, sizeof(uint32_t)),
		.open = g_array_new(false, false, sizeof(uint32_t)),
		.to = g_byte_array_new(),
		.out = job->out,
	};
	unsigned int start = proto_open(p.to, TRACE_PACKET);

	proto_number(p.to, PACKET_SEQUENCE, 1);
	proto_number(p.to, PACKET_FLAGS, STATE_CLEARED);
	proto_close(p.to, start);
	lanes_build(&p.lanes, job->tally);
	for (const struct row *row = NULL; (row = tally_next(p.tally, row));)
		calltree_place(&p.tree, &p.lanes.roster, row);
	p.sent = g_new0(bool, p.tree.calls.last + 1);
	for (uint32_t id = 1; id <= p.tree.functions.last; id++)
		put_function(&p, id, slices);
	for (uint32_t i = 0; i < p.lanes.count; i++) {
		const struct lane *lane = &p.lanes.all[i];

		if (!i || lane[-1].vm != lane->vm)
			put_track(&p, lane, 0);
		put_track(&p, lane, FIRST_TID + i);
		if (slices)
			put_slices(&p, lane, FIRST_TID + i);
		for (uint32_t at = 0; !slices && at < lane->count; at++)
			put_sample(&p, lane, FIRST_TID + i, &lane->ticks[at]);
	}
	return 0;
}
