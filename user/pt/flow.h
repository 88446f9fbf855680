/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The decoder of one chunk: it follows the code as the packets steer it and writes events.
 *
 *   flow.c     packets, and what each asks of the walk
 *   walk.c     one block at a time, for every case
 *   sprint.c   the same for the common cases only, which is where the time goes
 *   emit.c     time, place and events
 */
#ifndef PT_FLOW_H
#define PT_FLOW_H

#include "pt/block.h"
#include "pt/place.h"
#include "pt/scan.h"

#define RETURN_RING 256 /* the CPU compresses returns to the last 64 calls */
#define TARGET_CACHE_BITS 12
#define FLOW_EVENTS_MIN 2048 /* the least room with which flow_run() may be called */

enum flow_detail {
	DETAIL_NONE, /* no near branches */
	DETAIL_STACKS, /* calls and returns, but for pairs between which nothing is reported */
	DETAIL_CALLS,
	DETAIL_BRANCHES,
};

/* The same for all chunks. */
struct flow_job {
	const struct trace *trace;
	struct blocks *blocks;
	struct places *places;
	enum flow_detail detail;
	unsigned int quick;
	uint64_t instruction_period, tick_period; /* at most one is set; ticks are a power of two */
	bool weigh_ticks; /* an EVENT_INSTRUCTION has in @to the ticks that it stands for */
	uint64_t switch_ip; /* the host's __switch_to, if threads are to change exactly there */
};

enum flow_state {
	FLOW_SEEK_PSB,
	FLOW_SEEK_IP,
	FLOW_IN_SYNC,
};

/* What the last packet asks the walk to reach. */
enum flow_goal {
	GOAL_NONE,
	GOAL_BITS, /* conditional branches and returns, until the bits run out */
	GOAL_TIP, /* an indirect branch */
	GOAL_DISABLE, /* the branch that leaves what is traced */
	GOAL_ASYNC, /* an address, at which something interrupts */
	GOAL_EVENT, /* an address, at which the flow goes on */
	GOAL_PSB, /* likewise */
};

struct return_entry {
	struct block *caller; /* NULL if it is not to be trusted */
	uint64_t bias;
};

struct target_entry {
	uint64_t ip, view;
	struct block *block;
	uint64_t bias;
};

struct flow {
	const struct flow_job *job;
	struct scan scan;
	struct trace_chunk chunk;
	bool leading_in, finished;
	struct flow_event *out, *out_start, *out_end;

	enum flow_state state;
	enum flow_goal goal;
	uint64_t bits, goal_ip;
	uint64_t last_ip, psb_ip, psb_pos;
	bool enabled, in_psb, overflowed;
	bool needs_whole_ip; /* in code that we lack, nearby addresses are no better */
	bool awaits_tip; /* after the FUP of an interrupt or exit */
	bool fup_is_bound; /* the next FUP only says where an event was */
	const uint8_t *after_mode; /* so does a FUP that starts here */
	bool has_tsx;
	uint8_t tsx, next_tsx, mode, next_mode;
	uint32_t reported_cbr;

	uint64_t ip, bias;
	struct block *block; /* at @ip, if it has been looked up */
	struct block *loop_mark; /* Brent's search for a cycle of direct branches */
	uint32_t loop_steps;

	/* Entries below @trusted were made in another place: only their addresses count. */
	uint32_t depth, trusted, bottom;
	struct return_entry returns[RETURN_RING];

	uint64_t instructions;
	uint64_t timed_at,
		sampled_at; /* the count at the last timing packet, and the last sample */
	uint64_t phase; /* instructions of this period that came before the chunk */
	uint64_t first_phase; /* the same, until the lead-in is over */
	uint64_t due; /* no sample is due before this count */
	uint64_t period_start; /* of a period in ticks */
	bool period_is_running;

	uint64_t now; /* the time of events, which follows the packets' at each decision */
	uint64_t until; /* the places hold until then */
	const struct place *host, *place;
	unsigned int switches; /* of the host's CPU that have taken effect */
	bool in_guest; /* these two follow the packets' at the branch that changes them */
	uint64_t cr3;

	struct target_entry targets[1 << TARGET_CACHE_BITS];
};

/* @flow is zeroed, or has been used before. False if the file has become unreadable. */
bool flow_start(struct flow *flow, const struct flow_job *job, const struct trace_queue *queue,
		const struct trace_chunk *chunk, uint64_t phase);
/* Returns how many events it wrote, and sets @flow->finished after the chunk's last. */
size_t flow_run(struct flow *flow, struct flow_event *events, size_t room);
void flow_release(struct flow *flow);

/* The rest is for the four files above. */

void flow_arrive(struct flow *flow);
/* Reports the error and waits for an address. */
void flow_fail(struct flow *flow, enum flow_error error, uint64_t detail);

void walk_block(struct flow *flow);
void walk_forget_returns(struct flow *flow);
void sprint(struct flow *flow);

/* Lets the time of events catch up with that of the packets. */
void emit_commit(struct flow *flow);
void emit_set_time(struct flow *flow, uint64_t tsc);
uint64_t emit_estimate(const struct flow *flow);
void emit_update_place(struct flow *flow);
/* Takes over the VM state and the mode that the packets have announced. */
void emit_follow_state(struct flow *flow);
struct flow_event *emit_event(struct flow *flow, enum flow_kind kind, uint64_t from, uint64_t to);
void emit_sample(struct flow *flow, uint64_t from, uint64_t to, unsigned int flags,
		 unsigned int len, uint64_t ticks);

struct transfer {
	uint64_t from, to; /* either may be 0 */
	unsigned int flags, len;
	bool by_packet; /* a packet gave @to, so the time and the VM state advance with it */
	bool sampled;
	uint64_t ticks; /* that the sample stands for */
};

/* Reports the branch and goes to its target. */
void emit_transfer(struct flow *flow, const struct transfer *transfer);

static inline uint64_t flow_ticks(const struct flow *flow, uint64_t instructions)
{
	return flow->scan.timing.now + instructions - flow->timed_at;
}

/* For a period in ticks. Between timing packets an instruction counts as a tick. */
static inline uint64_t flow_tick_due(const struct flow *flow, uint64_t instructions)
{
	uint64_t ticks = flow_ticks(flow, instructions);
	uint64_t end = flow->period_start + flow->job->tick_period;

	/* A period that is not running ends one early, and a very short one may end in any block. */
	return ticks + 1 < end && (flow->job->tick_period > BLOCK_INSTRUCTIONS_MAX ||
				   ticks >= flow->period_start) ?
		       instructions + end - ticks - 1 :
		       0;
}

static inline struct target_entry *flow_target(struct flow *flow, uint64_t ip)
{
	return &flow->targets[ip * 0x9e3779b97f4a7c15 >> (64 - TARGET_CACHE_BITS)];
}

/* Tells apart all that may have different code at @ip. Never zero. */
static inline uint64_t flow_view(const struct flow *flow, uint64_t ip)
{
	const struct place *place = flow->place;
	uint64_t space = ip >= place->kernel_start ? (uintptr_t)place->machine :
						     perf_maps_serial(place->thread.maps) * 2 + 1;

	return space * 4 + flow->mode;
}

#endif
