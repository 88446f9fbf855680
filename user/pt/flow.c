// SPDX-License-Identifier: GPL-2.0
#include "pt/flow.h"

#include <stddef.h>

#define LOOKAHEAD (16 << 10) /* past a chunk's end, for its last PSB+ and to measure cycles */
#define STEP_EVENTS_MAX (BLOCK_INSTRUCTIONS_MAX + RETURN_RING + 16)
#define PGE_DISTANCE_MAX 6

bool flow_start(struct flow *f, const struct flow_job *job, const struct trace_queue *queue,
		const struct trace_chunk *chunk, uint64_t phase)
{
	struct scan scan = f->scan;
	const struct trace_sync *first = trace_sync_at(queue, chunk->lead_in);

	memset(f, 0, offsetof(struct flow, targets));
	f->scan = scan;
	f->job = job;
	f->chunk = *chunk;
	f->leading_in = true;
	f->first_phase = phase;
	f->now = job->trace->setup.timeless ? 0 : first->tsc;
	if (!scan_open(&f->scan, job->trace, queue, chunk->lead_in,
		       MIN(chunk->limit, chunk->end + LOOKAHEAD)))
		return false;
	emit_update_place(f);
	return true;
}

void flow_release(struct flow *f)
{
	scan_release(&f->scan);
}

static void report_error(struct flow *f, enum flow_error error, uint64_t detail)
{
	emit_set_time(f, emit_estimate(f));
	emit_event(f, EVENT_ERROR, f->ip, detail)->count = error;
	emit_follow_state(f);
	f->goal = GOAL_NONE;
	f->awaits_tip = f->fup_is_bound = f->has_tsx = false;
}

void flow_fail(struct flow *f, enum flow_error error, uint64_t detail)
{
	if (f->goal == GOAL_PSB)
		f->bottom = f->trusted = f->depth;
	walk_forget_returns(f);
	report_error(f, error, detail);
	f->state = FLOW_SEEK_IP;
	f->needs_whole_ip = error == FLOW_ERROR_NO_CODE;
	f->ip = 0;
	f->block = NULL;
}

static void set_goal(struct flow *f, enum flow_goal goal, uint64_t ip)
{
	f->goal = goal;
	f->goal_ip = ip;
	f->loop_mark = NULL;
	f->loop_steps = 0;
}

/* Without the code, the addresses in the packets are all there is to sample. */
static void sample_address(struct flow *f, uint64_t ip)
{
	if (f->job->quick && ip)
		emit_sample(f, ip, 0, 0, 0, 0);
}

static void begin_at(struct flow *f, uint64_t ip, unsigned int flags)
{
	f->state = FLOW_IN_SYNC;
	f->enabled = true;
	f->overflowed = false;
	emit_transfer(f, &(struct transfer){ 0, ip, FLOW_BRANCH | FLOW_BEGIN | flags,
					     .by_packet = true });
	if (!flags)
		sample_address(f, ip);
}

static void report_cbr(struct flow *f, uint64_t ip)
{
	if (f->reported_cbr != f->scan.timing.cbr)
		emit_event(f, EVENT_CBR, ip, 0)->count = f->scan.timing.cbr;
	f->reported_cbr = f->scan.timing.cbr;
}

void flow_arrive(struct flow *f)
{
	enum flow_goal goal = f->goal;

	f->goal = GOAL_NONE;
	f->awaits_tip = goal == GOAL_ASYNC;
	if (goal == GOAL_PSB)
		f->bottom = f->trusted = f->depth;
	if (goal != GOAL_EVENT)
		return;
	emit_commit(f);
	if (f->has_tsx) {
		f->tsx = f->next_tsx & TSX_IN;
		emit_event(f, EVENT_TRANSACTION, f->ip, 0)->flags = f->tsx * FLOW_IN_TX;
	}
	f->has_tsx = false;
}

/* Some CPUs put a FUP into a PSB+ that comes just before tracing is enabled. */
static bool enables_next(struct lexer *ahead)
{
	struct packet packet;

	for (int i = 0; i < PGE_DISTANCE_MAX; i++) {
		lexer_next(ahead, &packet);
		if (packet.type < PACKET_EXEC)
			break;
	}
	return packet.type == PACKET_PGE;
}

/* The code up to a PSB ran before it, so the walk comes first and the packets after. */
static void begin_psb(struct flow *f, const struct packet *packet)
{
	struct lexer ahead = f->scan.lexer;
	struct psb_state psb;

	f->in_psb = true;
	f->psb_pos = scan_pos(&f->scan, packet->at);
	f->psb_ip = f->last_ip = 0;
	f->awaits_tip = f->fup_is_bound = false;
	if (f->state == FLOW_SEEK_PSB)
		f->state = FLOW_IN_SYNC;
	if (f->state == FLOW_IN_SYNC && f->enabled && !f->job->quick &&
	    lexer_read_psb(&ahead, &psb) && psb.has_ip && !enables_next(&ahead))
		set_goal(f, GOAL_PSB, psb.ip);
	else
		f->bottom = f->trusted = f->depth;
}

static void end_psb(struct flow *f)
{
	f->in_psb = false;
	if (f->psb_ip) {
		f->state = FLOW_IN_SYNC;
		f->enabled = true;
		f->overflowed = false;
		f->ip = f->psb_ip;
		f->block = NULL;
	}
	emit_set_time(f, MAX(f->now, f->scan.timing.tsc));
	emit_follow_state(f);
	emit_event(f, EVENT_PSB, f->psb_ip, f->psb_pos);
	report_cbr(f, f->psb_ip);
	sample_address(f, f->psb_ip);
	if (f->job->quick > 1)
		lexer_seek_psb(&f->scan.lexer);
}

static void take_async_target(struct flow *f, const struct packet *packet, uint64_t ip)
{
	struct transfer t = { f->ip, ip, FLOW_BRANCH | FLOW_ASYNC, .by_packet = true,
			      .sampled = f->job->quick };

	if (f->has_tsx)
		t.flags = FLOW_BRANCH | FLOW_TX_ABORT;
	else if (ip)
		t.flags |= FLOW_CALL |
			   (f->in_guest && !f->scan.in_guest ? FLOW_VM_EXIT : FLOW_INTERRUPT);
	if (packet->type == PACKET_PGD)
		t.flags |= FLOW_END;
	if (f->has_tsx)
		f->tsx = 0;
	f->awaits_tip = f->has_tsx = false;
	emit_transfer(f, &t);
	sample_address(f, ip);
}

static void take_fup(struct flow *f, const struct packet *packet, uint64_t ip)
{
	bool is_bound = f->fup_is_bound || packet->at == f->after_mode;

	f->fup_is_bound = false;
	if (f->in_psb) {
		f->psb_ip = ip;
	} else if (f->overflowed && !is_bound) {
		begin_at(f, ip, 0);
	} else if (f->enabled || f->state == FLOW_SEEK_IP) {
		if (f->state == FLOW_SEEK_IP)
			begin_at(f, ip, 0);
		set_goal(f, is_bound ? GOAL_EVENT : GOAL_ASYNC, ip);
		if (f->job->quick) {
			f->ip = ip;
			flow_arrive(f);
			if (is_bound)
				emit_sample(f, ip, 0, f->tsx * FLOW_IN_TX, 0, 0);
		}
	} else if (f->job->quick) {
		emit_commit(f);
		sample_address(f, ip);
	}
}

static void take_tip(struct flow *f, const struct packet *packet, uint64_t ip)
{
	bool disables = packet->type == PACKET_PGD;

	if (f->awaits_tip) {
		take_async_target(f, packet, ip);
	} else if (f->state == FLOW_IN_SYNC && f->enabled && !f->job->quick) {
		set_goal(f, disables ? GOAL_DISABLE : GOAL_TIP, ip);
	} else if (!ip) {
		f->enabled &= !disables;
		emit_follow_state(f);
	} else if (f->state == FLOW_SEEK_IP || disables || !f->job->quick) {
		begin_at(f, ip, disables ? FLOW_END : 0);
	} else {
		emit_commit(f);
		emit_follow_state(f);
		sample_address(f, f->ip = ip);
	}
}

static void take_address(struct flow *f, const struct packet *packet)
{
	uint64_t ip = 0;

	if (packet->extra)
		ip = f->last_ip = ip_expand(packet->value, packet->extra, f->last_ip);
	f->needs_whole_ip &=
		f->state == FLOW_SEEK_IP && !f->in_psb && !ip_form_is_whole(packet->extra);
	if (!f->job->trace->setup.has_branches || f->needs_whole_ip)
		return;
	if (packet->type == PACKET_FUP && ip)
		take_fup(f, packet, ip);
	else if (packet->type == PACKET_PGE && ip)
		begin_at(f, ip, 0);
	else if (packet->type == PACKET_TIP || packet->type == PACKET_PGD)
		take_tip(f, packet, ip);
}

static void take_tsx(struct flow *f, const struct packet *packet)
{
	if (!f->enabled || f->in_psb) {
		f->tsx = packet->value & TSX_IN;
		return;
	}
	f->has_tsx = true;
	f->next_tsx = packet->value;
	f->fup_is_bound = !(packet->value & TSX_ABORT);
}

static void take_overflow(struct flow *f)
{
	f->timed_at = f->instructions;
	report_error(f, FLOW_ERROR_OVERFLOW, 0);
	f->bottom = f->trusted = f->depth;
	f->state = FLOW_IN_SYNC;
	f->overflowed = true;
	f->enabled = f->in_psb = false;
	f->tsx = f->ip = 0;
	f->block = NULL;
}

/* What follows bad bytes cannot be told from garbage before the next PSB. */
static void take_bad_packet(struct flow *f, const struct packet *packet)
{
	flow_fail(f, FLOW_ERROR_BAD_PACKET,
		  trace_file_offset(f->scan.queue, scan_pos(&f->scan, packet->at)));
	f->in_psb = f->enabled = false;
	f->state = FLOW_SEEK_PSB;
	lexer_seek_psb(&f->scan.lexer);
}

static void take_packet(struct flow *f, const struct packet *packet)
{
	if (f->awaits_tip && (packet->type == PACKET_TNT || packet->type == PACKET_FUP))
		flow_fail(f, FLOW_ERROR_MISMATCH, 0);
	switch (packet->type) {
	case PACKET_END:
		f->finished = true;
		break;
	case PACKET_BAD:
		take_bad_packet(f, packet);
		break;
	case PACKET_TNT:
		f->bits = packet->value;
		if (f->state == FLOW_IN_SYNC && f->enabled && !f->job->quick &&
		    f->bits != BITS_EMPTY)
			set_goal(f, GOAL_BITS, 0);
		break;
	case PACKET_TIP ... PACKET_FUP:
		take_address(f, packet);
		break;
	case PACKET_PSB:
		begin_psb(f, packet);
		break;
	case PACKET_PSBEND:
		if (f->in_psb)
			end_psb(f);
		break;
	case PACKET_OVF:
		take_overflow(f);
		break;
	case PACKET_STOP:
		f->enabled = f->period_is_running = false;
		f->tsx = 0;
		break;
	case PACKET_EXEC:
		f->next_mode = packet->value;
		f->after_mode = f->scan.lexer.pos;
		break;
	case PACKET_TSX:
		take_tsx(f, packet);
		break;
	case PACKET_CBR:
		if (!f->in_psb && f->reported_cbr != packet->value) {
			emit_commit(f);
			report_cbr(f, f->ip);
		}
		break;
	case PACKET_POWER:
	case PACKET_OTHER:
		f->fup_is_bound |= packet->extra;
		break;
	default:
		break;
	}
}

static void read_packet(struct flow *f)
{
	struct packet packet;

	lexer_next(&f->scan.lexer, &packet);
	if (scan_follow(&f->scan, &packet)) {
		f->timed_at = f->instructions;
		if (f->job->tick_period)
			f->due = 0;
	}
	/* A PSB+ holds no branches, so this one has lost its end. */
	if (f->in_psb && packet.type >= PACKET_TNT && packet.type <= PACKET_PGD)
		end_psb(f);
	take_packet(f, &packet);
}

/* Whether the PSB+ at @pos is behind us, with all the code before it. */
static bool is_past(const struct flow *f, uint64_t pos)
{
	return !f->goal && !f->in_psb && scan_pos(&f->scan, f->scan.lexer.pos) > pos;
}

static void end_lead_in(struct flow *f)
{
	f->leading_in = false;
	f->out = f->out_start;
	f->phase = f->first_phase;
	f->sampled_at = f->instructions;
	f->due = 0;
	if (f->chunk.lead_in == f->chunk.start)
		emit_event(f, EVENT_GAP, 0, 0)->count =
			f->chunk.start != trace_sync(f->scan.queue, 0)->pos;
}

static bool can_sprint(const struct flow *f)
{
	return f->block && f->enabled && f->goal <= GOAL_BITS && !f->loop_steps && !f->in_psb &&
	       !f->awaits_tip && !f->job->quick && !f->scan.lexer.pebs_item_size &&
	       f->in_guest == f->scan.in_guest && f->cr3 == f->scan.cr3 &&
	       f->mode == f->next_mode && f->scan.timing.now < f->until;
}

size_t flow_run(struct flow *f, struct flow_event *events, size_t room)
{
	f->out = f->out_start = events;
	f->out_end = events + room - STEP_EVENTS_MAX;
	if (f->leading_in && f->chunk.lead_in == f->chunk.start)
		end_lead_in(f);
	while (!f->finished && f->out + FLOW_EVENTS_MIN / 4 < f->out_end) {
		if (can_sprint(f))
			sprint(f);
		if (f->goal)
			walk_block(f);
		else
			read_packet(f);
		if (f->leading_in) {
			f->out = f->out_start;
			if (f->finished || is_past(f, f->chunk.start))
				end_lead_in(f);
		}
		f->finished |= is_past(f, f->chunk.end);
	}
	if (f->finished && !f->job->quick)
		emit_event(f, EVENT_REST, f->ip, 0)->count = f->instructions - f->sampled_at;
	return f->out - events;
}
