// SPDX-License-Identifier: GPL-2.0
#include "pt/flow.h"

#define CPU_RETURN_DEPTH 64

static struct return_entry *return_at(struct flow *f, uint32_t depth)
{
	return &f->returns[depth % RETURN_RING];
}

static uint64_t return_address(const struct return_entry *entry)
{
	return entry->caller ? entry->caller->last + entry->caller->last_len + entry->bias : 0;
}

/*
 * The calls made while we were lost are missing, so a compressed return could go to a wrong
 * caller. Only those on the other side of the kernel's boundary cannot be mistaken for them.
 */
void walk_forget_returns(struct flow *f)
{
	uint64_t kernel = f->place->kernel_start;

	f->bottom = f->depth - MIN(f->depth - f->bottom, CPU_RETURN_DEPTH);
	f->trusted = f->depth;
	for (uint32_t i = f->bottom; i != f->depth; i++)
		if ((return_address(return_at(f, i)) >= kernel) == (f->ip >= kernel))
			return_at(f, i)->caller = NULL;
}

/* Sets @dso to the file that should have had the code, if there is one. */
static bool look_up(struct flow *f, struct perf_dso **dso)
{
	struct target_entry *entry = flow_target(f, f->ip), found = { f->ip, flow_view(f, f->ip) };
	const struct perf_map *map;

	if (entry->ip == found.ip && entry->view == found.view) {
		found = *entry;
	} else {
		if (f->ip >= f->place->kernel_start) {
			*dso = &f->place->machine->kernel;
		} else if ((map = perf_maps_find(f->place->thread.maps, f->ip))) {
			*dso = map->dso;
			found.bias = map->bias;
		}
		found.block =
			*dso ? blocks_find(f->job->blocks, *dso, f->ip - found.bias, f->mode) :
			       NULL;
		if (found.block && f->ip != f->job->switch_ip)
			*entry = found;
	}
	f->block = found.block;
	f->bias = found.bias;
	return f->block;
}

/* Links a block to the one at f->ip, if that holds for every process that maps the file. */
static void link_from(struct flow *f, struct block *from, uint64_t bias, unsigned int taken)
{
	struct perf_dso *dso = NULL;

	if (f->ip == f->job->switch_ip || from->mode != f->mode)
		return;
	f->block = block_next(from, taken);
	f->bias = bias;
	if (!f->block && look_up(f, &dso) && f->block->dso == from->dso && f->bias == bias)
		block_link(from, taken, f->block);
}

static struct block *current_block(struct flow *f)
{
	struct perf_dso *dso = NULL;
	struct block *block = f->block ?: look_up(f, &dso) ? f->block : NULL;

	if (block && block->kind == BLOCK_POKED) {
		dso = block->dso;
		block = blocks_find_poked(f->job->blocks, block,
					  places_time(&f->job->trace->setup, f->now));
	}
	if (!block)
		flow_fail(f, FLOW_ERROR_NO_CODE, (uintptr_t)dso);
	return block;
}

/* How many instructions on, the next sample is. The rounding for ticks is perf's. */
static uint64_t sample_distance(struct flow *f)
{
	uint64_t period = f->job->tick_period, ticks = flow_ticks(f, f->instructions);

	if (!period)
		return f->job->instruction_period - f->phase - (f->instructions - f->sampled_at);
	if (f->period_is_running && (ticks & -period) > f->period_start)
		return 1;
	if (!f->period_is_running && (++ticks & -period) > f->period_start) {
		f->period_start = ticks & -period;
		f->period_is_running = true;
	}
	return (ticks & -period) < f->period_start ? period : period - (ticks & (period - 1));
}

/* Returns the ticks that the sample stands for. */
static uint64_t end_period(struct flow *f)
{
	uint64_t period = f->job->tick_period, old = f->period_start;

	f->phase = 0;
	f->period_start = MAX(flow_ticks(f, f->instructions) & -period, old + period);
	return f->period_start - old;
}

/* Counts the first @count instructions. A sample of a branch among them is left in @branch. */
static void run_instructions(struct flow *f, const struct block *block, unsigned int count,
			     struct transfer *branch)
{
	uint64_t ip = f->ip, distance;
	unsigned int done = 0;

	if (f->instructions + count < f->due ||
	    !(f->job->instruction_period | f->job->tick_period)) {
		f->instructions += count;
		return;
	}
	while (done < count && (distance = sample_distance(f)) <= count - done) {
		for (f->instructions += distance; distance > 1; distance--)
			ip += block->lens[done++];
		if (branch && done + 1 == count) {
			branch->sampled = true;
			branch->ticks = end_period(f);
		} else {
			emit_sample(f, ip, 0, f->tsx * FLOW_IN_TX, block->lens[done],
				    end_period(f));
		}
		ip += block->lens[done++];
	}
	f->instructions += count - done;
	if (f->job->tick_period)
		f->due = flow_tick_due(f, f->instructions);
	else
		f->due = (branch && branch->sampled ? f->instructions : f->sampled_at) +
			 f->job->instruction_period - f->phase;
}

/* Returns whether the goal's address is in the block, and if so goes there. */
static bool run_to_goal(struct flow *f, const struct block *block)
{
	uint64_t ip = f->ip;
	unsigned int count = 0;

	while (count < block->count && ip != f->goal_ip)
		ip += block->lens[count++];
	if (count == block->count)
		return false;
	run_instructions(f, block, count, NULL);
	f->ip = ip;
	f->block = NULL;
	return true;
}

static void mismatch(struct flow *f, const struct transfer *t)
{
	f->ip = t->from;
	flow_fail(f, FLOW_ERROR_MISMATCH, 0);
}

static bool is_looping(struct flow *f, struct block *block)
{
	if (block == f->loop_mark)
		return true;
	f->loop_steps++;
	if (!(f->loop_steps & (f->loop_steps - 1)))
		f->loop_mark = block;
	return false;
}

static void take_bit(struct flow *f)
{
	f->bits <<= 1;
	if (f->bits == BITS_EMPTY)
		f->goal = GOAL_NONE;
	f->loop_mark = NULL;
	f->loop_steps = 0;
	if (f->in_guest == f->scan.in_guest)
		emit_follow_state(f);
	emit_commit(f);
}

static void push_return(struct flow *f, struct block *block)
{
	*return_at(f, f->depth++) = (struct return_entry){ block, f->bias };
}

static struct return_entry pop_return(struct flow *f, bool *is_trusted)
{
	*is_trusted = f->depth != f->trusted;
	if (f->depth == f->bottom)
		return (struct return_entry){};
	f->trusted -= !*is_trusted;
	return *return_at(f, --f->depth);
}

/* An address filter ends the trace at a direct branch, and names its target. */
static bool leaves_filter(struct flow *f, struct transfer *t, uint64_t to)
{
	if (f->goal != GOAL_DISABLE || f->goal_ip != to)
		return false;
	f->goal = GOAL_NONE;
	t->to = to;
	t->flags |= FLOW_END;
	t->by_packet = true;
	emit_transfer(f, t);
	return true;
}

static void walk_direct(struct flow *f, struct block *block, struct transfer *t)
{
	uint64_t bias = f->bias;

	if (block->kind == BLOCK_CALL)
		push_return(f, block);
	if (block->flags && leaves_filter(f, t, t->to))
		return;
	if (is_looping(f, block)) {
		flow_fail(f, FLOW_ERROR_LOOP, 0);
		return;
	}
	if (block->flags)
		emit_transfer(f, t);
	f->ip = t->to;
	f->block = NULL;
	if (block->kind == BLOCK_SET_CR3 && f->in_guest == f->scan.in_guest)
		emit_follow_state(f);
	link_from(f, block, bias, true);
}

static void walk_conditional(struct flow *f, struct block *block, struct transfer *t)
{
	unsigned int taken = f->bits >> 63;
	uint64_t bias = f->bias;

	if (f->goal != GOAL_BITS) {
		if (!leaves_filter(f, t, t->to) && !leaves_filter(f, t, t->from + t->len))
			mismatch(f, t);
		return;
	}
	take_bit(f);
	if (taken)
		emit_transfer(f, t);
	else if (t->sampled)
		emit_sample(f, t->from, 0, t->flags, t->len, t->ticks);
	f->ip = taken ? t->to : t->from + t->len;
	f->block = NULL;
	link_from(f, block, bias, taken);
}

static void walk_compressed_return(struct flow *f, struct transfer *t)
{
	uint64_t kernel = f->place->kernel_start;
	bool is_trusted;
	struct return_entry entry = pop_return(f, &is_trusted);

	t->to = return_address(&entry);
	if (!t->to || !(f->bits >> 63) || (t->to >= kernel) != (t->from >= kernel)) {
		mismatch(f, t);
		return;
	}
	take_bit(f);
	emit_transfer(f, t);
	if (is_trusted)
		link_from(f, entry.caller, entry.bias, false);
}

/* A TIP may be written after the TNT that holds later branches, and after timing packets. */
static bool take_deferred_tip(struct flow *f, struct transfer *t)
{
	struct lexer ahead = f->scan.lexer;
	struct packet packet;

	do
		lexer_next(&ahead, &packet);
	while (packet.type == PACKET_CYC || packet.type == PACKET_MTC);
	if (packet.type != PACKET_TIP || !packet.extra)
		return false;
	do {
		lexer_next(&f->scan.lexer, &packet);
		if (scan_follow(&f->scan, &packet))
			f->timed_at = f->instructions;
	} while (packet.type != PACKET_TIP);
	t->to = f->last_ip = ip_expand(packet.value, packet.extra, f->last_ip);
	f->due = 0;
	return true;
}

static void walk_indirect(struct flow *f, struct block *block, struct transfer *t)
{
	struct return_entry entry = {};
	bool is_trusted = false;

	t->to = f->goal_ip;
	t->by_packet = true;
	if (f->goal > GOAL_DISABLE || (f->goal == GOAL_BITS && !take_deferred_tip(f, t))) {
		mismatch(f, t);
		return;
	}
	if (block->kind == BLOCK_INDIRECT_CALL)
		push_return(f, block);
	else if (block->kind == BLOCK_RETURN)
		entry = pop_return(f, &is_trusted);
	if (f->goal == GOAL_DISABLE)
		t->flags |= FLOW_END;
	if (f->goal != GOAL_BITS)
		f->goal = GOAL_NONE;
	f->loop_mark = NULL;
	f->loop_steps = 0;
	emit_transfer(f, t);
	if (is_trusted && f->enabled && t->to && t->to == return_address(&entry))
		link_from(f, entry.caller, entry.bias, false);
	else if (f->enabled)
		look_up(f, &(struct perf_dso *){ NULL });
}

void walk_block(struct flow *f)
{
	bool seeks_address = f->goal >= GOAL_ASYNC;
	struct block *block;
	struct transfer t;

	if (seeks_address && f->ip == f->goal_ip) {
		flow_arrive(f);
		return;
	}
	block = current_block(f);
	if (!block || (seeks_address && run_to_goal(f, block)))
		return;
	t = (struct transfer){ block->last + f->bias, block->target + f->bias,
			       block->flags | f->tsx * FLOW_IN_TX, block->last_len };
	run_instructions(f, block, block->count, block->flags ? &t : NULL);
	if (block->kind == BLOCK_CONDITIONAL)
		walk_conditional(f, block, &t);
	else if (block->kind <= BLOCK_CALL || block->kind == BLOCK_SET_CR3)
		walk_direct(f, block, &t);
	else if (block->kind == BLOCK_RETURN && f->goal == GOAL_BITS)
		walk_compressed_return(f, &t);
	else
		walk_indirect(f, block, &t);
}
