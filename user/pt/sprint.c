// SPDX-License-Identifier: GPL-2.0
/*
 * The inner loop, with the flow's state in registers. It does nothing that flow.c and walk.c would
 * not do, and stops before anything rare: an unlinked block, a sample, a change of place, an error.
 * Each step either happens whole or leaves no trace.
 */
#include "pt/flow.h"

#define INLINE static inline __attribute__((always_inline))
#define rarely(condition) __builtin_expect(!!(condition), 0)

#define QUIET_STRETCH (1 << 20) /* instructions; it bounds a cycle of direct branches */

struct runner {
	struct flow *f;
	const uint8_t *pos, *limit;
	struct block *block;
	uint64_t bias, bits;
	uint64_t instructions, stop; /* it stops before the block that reaches @stop */
	uint64_t last_stop; /* @stop, whatever the samples */
	uint32_t depth;
	uint32_t low; /* calls from here up have not been reported, if we report only stacks */
	struct flow_event *out;
	uint64_t now;
	uint16_t flags;
};

INLINE void put(struct runner *r, const struct block *from, uint64_t bias, uint64_t to)
{
	*r->out = (struct flow_event){
		from->last + bias,	to,	      r->now,	     r->f->place, 0,
		from->flags | r->flags, EVENT_BRANCH, from->last_len
	};
}

INLINE bool can_push(const struct runner *r, enum flow_detail detail)
{
	return detail > DETAIL_STACKS || r->depth - r->low < RETURN_RING;
}

/* Follows direct branches up to a block that needs a packet. False if it had to stop before. */
INLINE bool run_direct(struct runner *r, enum flow_detail detail)
{
	for (;;) {
		struct block *block = r->block, *next;

		if (rarely(r->instructions + block->count >= r->stop))
			return false;
		if (block->kind != BLOCK_JUMP && block->kind != BLOCK_CALL)
			return true;
		next = block_next(block, true);
		if (rarely(!next || !can_push(r, detail)))
			return false;
		r->f->returns[r->depth % RETURN_RING] = (struct return_entry){ block, r->bias };
		r->depth += block->kind == BLOCK_CALL;
		if (detail > DETAIL_STACKS) {
			put(r, block, r->bias, block->target + r->bias);
			r->out += !!(block->flags &
				     (detail == DETAIL_CALLS ? FLOW_CALL : FLOW_BRANCH));
		}
		r->instructions += block->count;
		r->block = next;
	}
}

/* @expected is the target that a packet gave, or 0 for a compressed return. */
INLINE bool run_return(struct runner *r, enum flow_detail detail, uint64_t expected)
{
	const struct return_entry *entry = &r->f->returns[(r->depth - 1) % RETURN_RING];
	struct block *next;

	if (rarely(r->depth == r->f->trusted))
		return false;
	next = block_next(entry->caller, false);
	if (rarely(!next || (expected && expected != next->start + entry->bias)))
		return false;
	r->now = MAX(r->now, r->f->scan.timing.now);
	if (detail > DETAIL_STACKS || rarely(r->depth == r->low)) {
		put(r, r->block, r->bias, next->start + entry->bias);
		r->out += detail > DETAIL_STACKS || r->f->job->detail == DETAIL_STACKS;
		r->low--;
	}
	r->depth--;
	r->instructions += r->block->count;
	r->block = next;
	r->bias = entry->bias;
	return true;
}

INLINE bool run_bits(struct runner *r, enum flow_detail detail)
{
	uint64_t later = MAX(r->now, r->f->scan.timing.now);

	do {
		struct block *block = r->block, *next;
		unsigned int taken = r->bits >> 63;

		if (block->kind != BLOCK_CONDITIONAL ||
		    rarely(r->instructions + block->count >= r->stop)) {
			if (!run_direct(r, detail))
				return false;
			block = r->block;
			if (block->kind != BLOCK_CONDITIONAL) {
				if (rarely(block->kind != BLOCK_RETURN || !taken) ||
				    !run_return(r, detail, 0))
					return false;
				continue;
			}
		}
		next = block_next(block, taken);
		if (rarely(!next))
			return false;
		r->now = later;
		if (detail == DETAIL_BRANCHES) {
			put(r, block, r->bias, block->target + r->bias);
			r->out += taken;
		}
		r->instructions += block->count;
		r->block = next;
	} while ((r->bits <<= 1) != BITS_EMPTY);
	return true;
}

INLINE bool run_tip(struct runner *r, enum flow_detail detail, uint64_t ip, uint64_t view)
{
	const struct target_entry *target = flow_target(r->f, ip);
	bool is_call;

	if (!run_direct(r, detail))
		return false;
	if (r->block->kind == BLOCK_RETURN)
		return ip && run_return(r, detail, ip);
	is_call = r->block->kind == BLOCK_INDIRECT_CALL;
	if (rarely((!is_call && r->block->kind != BLOCK_INDIRECT_JUMP) || target->ip != ip ||
		   target->view != view || !can_push(r, detail)))
		return false;
	r->now = MAX(r->now, r->f->scan.timing.now);
	r->f->returns[r->depth % RETURN_RING] = (struct return_entry){ r->block, r->bias };
	r->depth += is_call;
	if (detail > DETAIL_STACKS) {
		put(r, r->block, r->bias, ip);
		r->out += detail == DETAIL_BRANCHES || is_call;
	}
	r->instructions += r->block->count;
	r->block = target->block;
	r->bias = target->bias;
	return true;
}

/* Returns whether the places still hold. */
INLINE bool note_time(struct runner *r)
{
	struct flow *f = r->f;

	f->timed_at = r->instructions;
	if (f->job->tick_period) {
		f->due = flow_tick_due(f, r->instructions);
		r->stop = MIN(f->due, r->last_stop);
	}
	return f->scan.timing.now < f->until;
}

INLINE bool run_mtc(struct runner *r)
{
	struct scan *scan = &r->f->scan;
	bool after_cyc = r->pos == scan->lexer.after_cyc;

	r->pos += 2;
	if (!timing_add_mtc(&scan->timing, r->pos[-1]))
		return true;
	if (after_cyc) {
		scan->lexer.pos = r->pos;
		timing_measure(&scan->timing, scan->lexer);
	}
	return note_time(r);
}

INLINE void run_packets(struct runner *r, enum flow_detail detail)
{
	struct flow *f = r->f;
	const uint64_t view = flow_view(f, f->ip);

	if (r->bits != BITS_EMPTY)
		goto bits;
	while (r->pos < r->limit) {
		uint8_t opcode = *r->pos;
		unsigned int size;
		uint64_t value;

		if (opcode_is_tnt(opcode)) {
			r->bits = opcode_bits(opcode);
			r->pos++;
bits:
			if (!run_bits(r, detail))
				return;
		} else if (opcode_is_cyc(opcode) && (size = packet_read_cyc(r->pos, &value))) {
			f->scan.lexer.after_cyc = r->pos += size;
			if (timing_add_cycles(&f->scan.timing, value) && !note_time(r))
				return;
		} else if ((opcode & 0x1f) == OPCODE_TIP && (size = ip_size(opcode >> 5))) {
			f->last_ip = ip_expand(packet_word(r->pos + 1), opcode >> 5, f->last_ip);
			r->pos += 1 + size;
			if (!run_tip(r, detail, f->last_ip, view)) {
				f->goal = GOAL_TIP;
				f->goal_ip = f->last_ip;
				return;
			}
		} else if (opcode == OPCODE_MTC) {
			if (!run_mtc(r))
				return;
		} else if (!opcode && r->pos != f->scan.lexer.after_cyc) {
			r->pos++;
		} else {
			return;
		}
	}
}

INLINE void report_open_calls(struct runner *r)
{
	for (uint32_t i = r->low; i != r->depth; i++, r->out++) {
		const struct return_entry *entry = &r->f->returns[i % RETURN_RING];

		put(r, entry->caller, entry->bias, FLOW_SOMEWHERE);
	}
}

INLINE void sprint_with(struct flow *f, enum flow_detail detail)
{
	const struct lexer *lexer = &f->scan.lexer;
	size_t len = lexer->end - lexer->begin;
	uint64_t end = (f->leading_in ? f->chunk.start : f->chunk.end) - f->scan.base;
	bool is_sampled = f->job->instruction_period | f->job->tick_period;
	struct runner r = {
		.f = f,
		.pos = lexer->pos,
		.limit = lexer->begin + MIN(end, len - MIN(len, PACKET_SIZE_MAX)),
		.block = f->block,
		.bias = f->bias,
		.bits = f->goal == GOAL_BITS ? f->bits : BITS_EMPTY,
		.instructions = f->instructions,
		/* A block has at least one instruction, and makes at most one event. */
		.last_stop = f->instructions +
			     (f->job->detail == DETAIL_NONE ? QUIET_STRETCH : f->out_end - f->out),
		.depth = f->depth,
		.low = f->depth,
		.out = f->out,
		.now = f->now,
		.flags = f->tsx * FLOW_IN_TX,
	};

	r.stop = is_sampled ? MIN(f->due, r.last_stop) : r.last_stop;
	run_packets(&r, detail);
	if (detail == DETAIL_STACKS && f->job->detail == DETAIL_STACKS)
		report_open_calls(&r);
	f->scan.lexer.pos = r.pos;
	f->block = r.block;
	f->bias = r.bias;
	f->ip = r.block->start + r.bias;
	f->bits = r.bits;
	if (f->goal != GOAL_TIP)
		f->goal = r.bits == BITS_EMPTY ? GOAL_NONE : GOAL_BITS;
	f->instructions = r.instructions;
	f->depth = r.depth;
	f->out = r.out;
	f->now = r.now;
}

void sprint(struct flow *f)
{
	if (f->job->detail == DETAIL_BRANCHES)
		sprint_with(f, DETAIL_BRANCHES);
	else if (f->job->detail == DETAIL_CALLS)
		sprint_with(f, DETAIL_CALLS);
	else
		sprint_with(f, DETAIL_STACKS);
}
