// SPDX-License-Identifier: GPL-2.0
#include "collect/frames.h"

#include "collect/exits.h"
#include "collect/guest_frames.h"
#include "collect/worker.h"

#define CACHED_STACKS 16384
#define CACHED_FRAMES 16384
#define INLINED_MAX (1U << 18)
#define LEAF_WORDS 2 /* a chain starts with a mark and the address that was sampled */

/* Known by a keyed hash alone: a collision needs billions of stacks in the one slot. */
struct cached_stack {
	uint64_t hash;
	uint32_t stack;
	uint32_t end;
};

struct cached_frame {
	uint64_t addr, context;
	uint32_t id; /* or, with several, their place in the caches' list */
	uint32_t count;
};

void frame_caches_init(struct frame_caches *caches)
{
	caches->stacks = g_new0(struct cached_stack, CACHED_STACKS);
	caches->callers = g_new0(struct cached_stack, CACHED_STACKS);
	caches->edges = g_new0(struct cached_stack, CACHED_STACKS);
	caches->frames = g_new0(struct cached_frame, CACHED_FRAMES);
	for (size_t i = 0; i < G_N_ELEMENTS(caches->keys); i++)
		caches->keys[i] = hash_bytes(&i, sizeof(i));
	caches->inlined = g_array_new(false, false, sizeof(uint32_t));
}

static void clear_frames(struct frame_caches *caches)
{
	memset(caches->frames, 0, CACHED_FRAMES * sizeof(*caches->frames));
	g_array_set_size(caches->inlined, 0);
}

void frame_caches_clear(struct frame_caches *caches)
{
	memset(caches->stacks, 0, CACHED_STACKS * sizeof(*caches->stacks));
	memset(caches->callers, 0, CACHED_STACKS * sizeof(*caches->callers));
	memset(caches->edges, 0, CACHED_STACKS * sizeof(*caches->edges));
	clear_frames(caches);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

/* Contexts stand for all that an address's name depends on. */
static uint64_t guest_context(const struct collected_vm *vm, const struct guest_stack *stack)
{
	return mix(vm->serial, (uint64_t)(stack->in_kernel ? vm->boots : 0) << 40 |
				       (uint64_t)(is_opaque(stack) ? stack->end : 0) << 32);
}

static uint64_t user_context(const struct collected_vm *vm, const struct guest_stack *stack)
{
	const struct process *process = stack->process;
	uint64_t context = guest_context(vm, stack);

	if (!process)
		return context;
	context = mix(context, (uint64_t)process->version << 32 | vm->processes.files.version);
	return stack->time < process->unsure_until ? mix(context, stack->time) : context;
}

static uint32_t plan_at(const struct guest_stack *stack, uint32_t index)
{
	return index < stack->resumed_at ? stack->plan : stack->resumed_plan;
}

__attribute__((noinline)) static struct cached_frame *
name_frame(struct collected_vm *vm, struct guest_stack *stack, uint32_t index, struct frame *frame,
	   uint64_t context)
{
	struct frame_caches *caches = &vm->worker->caches;
	struct cached_frame *cached;
	uint32_t ids[BINARY_FRAMES_MAX], count;

	context = context << 4 | frame->space << 1 | (frame->flags & FRAME_RETURN);
	cached = &caches->frames[mix(context, frame->addr) % CACHED_FRAMES];
	if (cached->count && cached->addr == frame->addr && cached->context == context)
		return cached;
	if (frame->space >= SPACE_EXIT)
		count = host_frame_name(&vm->vmm_code, vm->session, &vm->worker->profile, frame,
					ids);
	else
		count = guest_frame_name(vm, stack, plan_at(stack, index), frame, ids);
	if (caches->inlined->len > INLINED_MAX)
		clear_frames(caches);
	*cached = (struct cached_frame){ frame->addr, context,
					 count > 1 ? caches->inlined->len : *ids, count };
	if (count > 1)
		g_array_append_vals(caches->inlined, ids, count);
	return cached;
}

/* A new stack mostly differs from an earlier one only at its inner end. */
static uint32_t push_frame(struct collected_vm *vm, struct guest_stack *stack, uint32_t index,
			   struct frame *frame, uint64_t context, uint32_t callers)
{
	struct frame_caches *caches = &vm->worker->caches;
	uint64_t hash = mix(mix(context ^ caches->keys[0], frame->addr),
			    (uint64_t)callers << 32 | frame->space << 16 | frame->flags) |
			1ULL << 63;
	struct cached_stack *edge = &caches->edges[hash % CACHED_STACKS];
	const struct cached_frame *cached;
	const uint32_t *ids;

	if (edge->hash == hash)
		return edge->stack;
	cached = name_frame(vm, stack, index, frame, context);
	ids = cached->count > 1 ? &g_array_index(caches->inlined, uint32_t, cached->id) :
				  &cached->id;
	for (uint32_t i = 0; i < cached->count; i++)
		callers = profile_push(&vm->worker->profile, callers, ids[i]);
	*edge = (struct cached_stack){ hash, callers };
	return callers;
}

static enum space space_of(uint64_t mark)
{
	switch (mark) {
	case GUESTCC_MARK_GUEST_USER:
		return SPACE_GUEST_USER;
	case GUESTCC_MARK_GUEST_KERNEL:
		return SPACE_GUEST_KERNEL;
	case GUESTCC_MARK_HOST_USER:
		return SPACE_HOST_USER;
	default:
		return SPACE_HOST_KERNEL;
	}
}

/*
 * Pushes a chain, which starts with a mark, from its outer end to its word @from. @stack is NULL
 * for the host's.
 */
static uint32_t push_chain(struct collected_vm *vm, struct guest_stack *stack, const __u64 *chain,
			   uint32_t from, uint32_t len, uint32_t callers)
{
	for (uint32_t mark; len > from; len = mark) {
		uint64_t context = stack ? guest_context(vm, stack) : vm->serial;
		enum space space;

		for (mark = len - 1; mark && chain[mark] < GUESTCC_MARK_MIN; mark--)
			;
		space = space_of(chain[mark]);
		if (space == SPACE_HOST_KERNEL)
			context = 0; /* the same for every VM */
		if (stack && space == SPACE_GUEST_USER)
			context = user_context(vm, stack);
		for (uint32_t i = len - 1; i > mark && i >= from; i--) {
			struct frame frame = { chain[i], .space = space,
					       .flags = i > mark + 1 ? FRAME_RETURN : 0 };
			uint64_t own = stack && space == SPACE_GUEST_KERNEL ?
					       context + plan_at(stack, i) :
					       context;

			callers = push_frame(vm, stack, i, &frame, own, callers);
		}
	}
	return callers;
}

/* A wide multiplication for each two words: a general hash takes three times as long. */
static uint64_t hash_chain(const struct frame_caches *caches, const __u64 *chain, uint32_t len,
			   uint64_t context)
{
	const uint64_t key = caches->keys[0];
	uint64_t hash = mix(context ^ caches->keys[1], len % 2 ? chain[len - 1] : 0) + len;

#pragma GCC unroll 4
	for (const __u64 *end = chain + (len & ~1U); chain < end; chain += 2) {
		uint64_t left = chain[0] ^ key, right = chain[1] ^ hash;

		hash = left * right ^ (uint64_t)((unsigned __int128)left * right >> 64);
	}
	return hash;
}

static struct cached_stack *find_stack(struct collected_vm *vm, struct cached_stack *cache,
				       const __u64 *chain, uint32_t len, uint64_t context,
				       bool *found)
{
	uint64_t hash = hash_chain(&vm->worker->caches, chain, len, context) | 1ULL << 63;
	struct cached_stack *cached = &cache[hash % CACHED_STACKS];

	*found = cached->hash == hash;
	cached->hash = hash;
	return cached;
}

/* Most chains that are new differ from a known one only in their first address. */
static void push_new_stack(struct collected_vm *vm, struct guest_stack *stack, uint64_t context,
			   struct cached_stack *new)
{
	uint32_t leaf = MIN(stack->len, LEAF_WORDS);
	struct cached_stack *callers = new;
	bool found = false;

	if (stack->len > leaf)
		callers = find_stack(vm, vm->worker->caches.callers, stack->chain + leaf,
				     stack->len - leaf, mix(context, *stack->chain), &found);
	if (!found) {
		guest_frames_settle_end(vm, stack);
		callers->stack = push_chain(vm, stack, stack->chain, leaf, stack->len, 0);
		callers->end = stack->end;
	}
	new->stack = push_chain(vm, stack, stack->chain, 0, leaf, callers->stack);
	new->end = callers->end;
}

uint32_t frames_add_guest(struct collected_vm *vm, struct guest_stack *stack)
{
	struct cached_stack *cached;
	uint64_t context;
	bool found;

	if (stack->process && stack->process->has_jit)
		process_refresh_jit(&vm->processes, stack->process);
	context = mix(user_context(vm, stack), (uint64_t)stack->plan << 32 | stack->resumed_plan);
	context = mix(context,
		      (uint64_t)stack->resumed_at << 32 | stack->end << 1 | stack->walked_blind);
	cached = find_stack(vm, vm->worker->caches.stacks, stack->chain, stack->len, context,
			    &found);
	if (!found)
		push_new_stack(vm, stack, context, cached);
	stack->end = cached->end;
	return cached->stack;
}

uint32_t frames_add_host(struct collected_vm *vm, const struct guestcc_sample *sample,
			 uint32_t callers)
{
	const __u64 *chain = sample->chains + sample->guest_len;
	struct profile *profile = &vm->worker->profile;
	bool found;
	struct cached_stack *cached =
		find_stack(vm, vm->worker->caches.stacks, chain, sample->host_len,
			   mix(vm->serial, (uint64_t)callers << 32 | sample->exit), &found);
	char text[EXIT_NAME_MAX];
	struct frame exit = { .space = SPACE_EXIT };

	if (found)
		return cached->stack;
	exit.name = profile_add_string(profile, exit_name(sample->exit, text));
	callers = profile_push(profile, callers, profile_add_frame(profile, &exit));
	cached->stack = push_chain(vm, NULL, chain, 0, sample->host_len, callers);
	return cached->stack;
}
