// SPDX-License-Identifier: GPL-2.0
#include "pt/stacks.h"

#define DEPTH_MAX 4096 /* then the outer half is dropped */

static void stack_free(void *data)
{
	struct call_stack *stack = data;

	g_free(stack->calls);
	g_free(stack);
}

/* Idle tasks, and threads that we cannot tell apart, have a stack for each CPU or vCPU. */
static uint32_t key_of(struct stacks *stacks, const struct place *place)
{
	bool is_vague = place->thread.tid <= 0 || g_hash_table_size(place->machine->spaces);
	int32_t where = place_is_guest(place) ? place->host_tid : place->cpu;
	const int32_t key[] = { place->machine->pid, place->thread.tid, is_vague ? where : 0, 1 };

	return intern_add(&stacks->keys, key, sizeof(key));
}

struct call_stack *stacks_find(struct stacks *stacks, const struct place *place)
{
	uint32_t key;

	if (place == stacks->last_place)
		return stacks->last;
	if (!stacks->by_key)
		stacks->by_key = g_ptr_array_new_with_free_func(stack_free);
	key = key_of(stacks, place);
	if (key > stacks->by_key->len)
		g_ptr_array_add(stacks->by_key, g_new0(struct call_stack, 1));
	stacks->last_place = place;
	return stacks->last = stacks->by_key->pdata[key - 1];
}

void stacks_release(struct stacks *stacks)
{
	intern_release(&stacks->keys);
	g_clear_pointer(&stacks->by_key, g_ptr_array_unref);
}

static void push(struct call_stack *stack, struct call call)
{
	if (stack->depth == DEPTH_MAX) {
		stack->depth /= 2;
		memmove(stack->calls, stack->calls + stack->depth, stack->depth * sizeof(call));
	}
	if (stack->depth == stack->room) {
		stack->room = MAX(2 * stack->room, 32);
		stack->calls = g_renew(struct call, stack->calls, stack->room);
	}
	stack->calls[stack->depth++] = call;
}

/* Calls above it never return: longjmp(), exceptions. */
static bool pop_to(struct call_stack *stack, uint64_t ip)
{
	for (uint32_t i = stack->depth; i--;) {
		if (stack->calls[i].resume == ip) {
			stack->depth = i;
			return true;
		}
	}
	return false;
}

/* The same instruction again, or the next one after it was emulated. */
static bool is_near(uint64_t a, uint64_t b)
{
	return a - b + INSTRUCTION_SIZE_MAX <= 2 * INSTRUCTION_SIZE_MAX;
}

static struct call *top(const struct call_stack *stack)
{
	return &stack->calls[stack->depth - 1];
}

/* After an interrupt, a system call or untraced code, the flow may go on somewhere new. */
static void resume(struct call_stack *stack, const struct flow_event *event)
{
	uint64_t kernel = event->place->kernel_start;
	bool is_found = pop_to(stack, event->to);

	while (stack->depth &&
	       (top(stack)->left_trace || (event->to < kernel && top(stack)->resume >= kernel)))
		stack->depth--;
	if (!is_found && stack->depth && !(event->flags & FLOW_BEGIN) &&
	    is_near(top(stack)->resume, event->to))
		stack->depth--;
	if (event->to >= kernel)
		return;
	if (!is_found && stack->comm != event->place->thread.comm && event->from)
		stack->depth = 0; /* execve() */
	stack->comm = event->place->thread.comm;
}

/* An entry that does not go on where the exit was delivers an interrupt. */
static void cross(struct call_stack *stack, const struct flow_event *event)
{
	if (!place_is_guest(event->place))
		return;
	if (event->to && stack->exit_ip && !is_near(stack->exit_ip, event->to))
		push(stack, (struct call){ stack->exit_ip, .was_interrupted = true });
	stack->exit_ip = event->from;
}

static void follow_branch(struct call_stack *stack, const struct flow_event *event)
{
	uint64_t next = event->from + event->len, kernel = event->place->kernel_start;

	if (event->flags & (FLOW_VM_ENTRY | FLOW_VM_EXIT)) {
		cross(stack, event);
	} else if (event->flags & FLOW_CALL) {
		if (event->to && event->to != next)
			push(stack, (struct call){ next, 0, event->flags & FLOW_ASYNC,
						   event->flags & FLOW_END });
		if (!stack->comm)
			stack->comm = event->place->thread.comm;
	} else if (event->flags & (FLOW_BEGIN | FLOW_SYSCALL | FLOW_INTERRUPT)) {
		/* In a recursion the place of an interrupt can look like a return address. */
		if (event->to && event->to != stack->exit_ip)
			resume(stack, event);
		stack->exit_ip = 0;
	} else if (event->flags & FLOW_ASYNC) {
		stack->exit_ip = event->from;
	} else if (event->flags & FLOW_RETURN && !pop_to(stack, event->to) && stack->depth) {
		/* A retpoline has replaced its return address. */
		stack->depth -= !top(stack)->was_interrupted &&
				(top(stack)->resume >= kernel) == (event->from >= kernel);
	}
}

void stacks_follow(struct stacks *stacks, const struct flow_event *event)
{
	if (event->kind == EVENT_BRANCH) {
		follow_branch(stacks_find(stacks, event->place), event);
	} else if (event->kind == EVENT_ERROR) {
		struct call_stack *stack = stacks_find(stacks, event->place);

		stack->depth = 0;
		stack->exit_ip = 0;
	} else if (event->kind == EVENT_GAP && event->count) {
		for (unsigned int i = 0; stacks->by_key && i < stacks->by_key->len; i++)
			((struct call_stack *)stacks->by_key->pdata[i])->depth = 0;
	}
}
