/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stack of each host thread and each guest thread, followed through the events in their
 * order. A stack outlasts VM exits, switches and moves between CPUs. Where the trace was lost it is
 * emptied, for a short stack is better than an old one.
 */
#ifndef PT_STACKS_H
#define PT_STACKS_H

#include "base/intern.h"
#include "pt/event.h"

struct call {
	uint64_t resume; /* where the caller goes on */
	uint32_t mark; /* the user's, such as a stack's id in a profile; 0 when it is pushed */
	bool was_interrupted; /* so @resume is no return address */
	bool left_trace; /* the callee is not traced */
};

struct call_stack {
	struct call *calls; /* outermost first */
	uint32_t depth, room;
	uint64_t exit_ip; /* where the thread was stopped, if it has left the trace or the guest */
	const char *comm;
};

/* Zeroed means empty. */
struct stacks {
	struct intern keys;
	GPtrArray *by_key;
	const struct place *last_place;
	struct call_stack *last;
};

struct call_stack *stacks_find(struct stacks *stacks, const struct place *place);
/* An EVENT_INSTRUCTION comes before the branch of the same instruction. */
void stacks_follow(struct stacks *stacks, const struct flow_event *event);
void stacks_release(struct stacks *stacks);

#endif
