// SPDX-License-Identifier: GPL-2.0
#include "collect/resume.h"

#include "collect/owner.h"
#include "collect/worker.h"
#include "guest/regions.h"
#include "unwind/unwind.h"

#define TOP_MARGIN 64 /* above the outermost frame, for the words that its rule reads */

struct walk {
	struct unwind unwind;
	struct unwind_memory copy;
	const struct guestcc_copy *copied;
	uint8_t code[64];
	struct collected_vm *vm;
	struct guest_stack *stack;
	const struct region *region; /* the last one used */
	/* The last mapping used: a copy, for a look-up can have them all read again. */
	uint64_t map_start, map_len, map_offset;
	struct binary *binary;
};

/* The kernel's own code is the same now as it was, and tells where a leaf keeps its caller. */
static int leave_copy(struct unwind_memory *memory, uint64_t addr)
{
	struct walk *walk = (struct walk *)((char *)memory - offsetof(struct walk, copy));
	const struct guestcc_copy *copy = walk->copied;
	const struct region *region = regions_find(walk->vm->kernel, addr);

	*memory = (struct unwind_memory){ copy->gva, copy->len, copy->bytes, leave_copy };
	if (addr - copy->gva < copy->len)
		return 0;
	if (!region || region->owner ||
	    !guest_read(&walk->vm->kernel->space, addr & -sizeof(walk->code), walk->code,
			sizeof(walk->code)))
		return GUESTCC_END_COPY;
	*memory = (struct unwind_memory){ addr & -sizeof(walk->code), sizeof(walk->code),
					  walk->code, leave_copy };
	return 0;
}

static const struct guestcc_rule *find_kernel_rule(struct unwind *unwind, uint64_t pc)
{
	struct walk *walk = (struct walk *)unwind;

	if (!walk->region || pc - walk->region->rows.start >= walk->region->rows.len)
		walk->region = vm_find_region(walk->vm, pc, walk->stack->resumed_plan);
	return walk->region ? rows_find(&walk->region->rows, pc) : NULL;
}

static bool enter_map(struct walk *walk, uint64_t pc)
{
	struct processes *set = &walk->vm->processes;
	struct code_map *map;

	if (pc - walk->map_start < walk->map_len)
		return true;
	map = process_find_map(set, walk->stack->process, pc, walk->stack->time);
	if (!map)
		return false;
	walk->map_start = map->vma.start;
	walk->map_len = map->vma.end - map->vma.start;
	walk->map_offset = map->offset;
	walk->binary = process_binary(set, walk->stack->process, map);
	return true;
}

static bool is_user_code(struct unwind *unwind, uint64_t pc)
{
	return enter_map((struct walk *)unwind, pc - 1);
}

static const struct guestcc_rule *find_user_rule(struct unwind *unwind, uint64_t pc)
{
	static const struct guestcc_rule stop = { .kind = GUESTCC_RULE_STOP };
	struct walk *walk = (struct walk *)unwind;

	if (!enter_map(walk, pc))
		return &stop;
	if (!walk->binary)
		return NULL;
	return binary_rule(walk->binary,
			   binary_address(walk->binary, pc - walk->map_start + walk->map_offset));
}

/* Sets out from @regs, which is the last frame of the stack's chain, or its first if it is empty. */
static void walk_init(struct walk *walk, struct collected_vm *vm, struct guest_stack *stack,
		      const struct guestcc_regs *regs)
{
	struct unwind *unwind = &walk->unwind;

	*walk = (struct walk){ .vm = vm, .stack = stack };
	unwind->regs = *regs;
	unwind->chain = (uint64_t *)stack->room;
	unwind->max_frames = vm->session->attach.max_frames;
	if (stack->end == GUESTCC_END_BUDGET || !unwind->max_frames)
		unwind->max_frames = 1;
	for (; unwind->len < stack->len; unwind->len++) {
		unwind->chain[unwind->len] = stack->chain[unwind->len];
		unwind->frames += stack->chain[unwind->len] < GUESTCC_MARK_MIN;
	}
	if (unwind->len)
		unwind->switches = unwind->len - unwind->frames - 1;
	else
		guestcc_unwind_start(unwind);
	stack->chain = stack->room;
	stack->resumed_at = unwind->len - 1;
}

static void walk_over_copy(struct walk *walk, const struct guestcc_copy *copy)
{
	walk->copy = (struct unwind_memory){ copy->gva, copy->len, copy->bytes, leave_copy };
	walk->copied = copy;
	walk->unwind.memory = &walk->copy;
}

static void walk_on(struct walk *walk)
{
	struct guest_stack *stack = walk->stack;
	enum guestcc_end end = guestcc_unwind(&walk->unwind);

	if (stack->end != GUESTCC_END_BUDGET && stack->end != GUESTCC_END_NOT_ASKED)
		stack->end = end;
	stack->len = walk->unwind.len;
}

static void walk_kernel(struct walk *walk)
{
	walk->unwind.find_rule = find_kernel_rule;
	walk->unwind.kernel_fp = walk->vm->kernel->frame_pointers;
	walk_on(walk);
	if (walk->stack->end == GUESTCC_END_USER_BOUNDARY && walk->vm->worker->options->kernel_only)
		walk->stack->len -= 2;
}

static void resume_kernel(struct collected_vm *vm, const struct guestcc_copy *copy,
			  struct guest_stack *stack)
{
	const struct region *region = regions_find(vm->kernel, copy->regs.pc);
	bool in_image = region && !region->owner;
	struct walk walk;

	if (!in_image)
		vm_refresh_regions(vm);
	stack->in_kernel = vm->kernel;
	if (!vm->kernel)
		return;
	stack->resumed_plan = in_image || code_is_current(&vm->kernel->space, copy) ? vm->plan : 0;
	if (!stack->plan && !copy->len && vm->kernel->frame_pointers) {
		stack->resumed_at = 0;
		return;
	}
	if (!stack->plan)
		stack->len = 0;
	walk_init(&walk, vm, stack, &copy->regs);
	walk_over_copy(&walk, copy);
	walk_kernel(&walk);
	if (stack->end == GUESTCC_END_USER_BOUNDARY && !vm->worker->options->kernel_only)
		stack->end = GUESTCC_END_COPY; /* it was of the kernel's stack */
}

/* Tables can be wrong, as glibc 2.36's is for arm64's lazy binding, and lead to any stack word. */
static void cut_false_caller(struct walk *walk)
{
	struct guest_stack *stack = walk->stack;
	uint32_t last = stack->len - 1;
	bool is_exact = stack->chain[last - 1] >= GUESTCC_MARK_MIN; /* interrupted by a signal */

	if (last <= stack->resumed_at || enter_map(walk, stack->chain[last] - !is_exact))
		return;
	stack->len = last - is_exact;
	stack->end = GUESTCC_END_BAD_FRAME;
}

/* A stack that has reached its root shows how much of the next needs copying. */
static void resume_user(struct collected_vm *vm, const struct guestcc_copy *copy,
			struct guest_stack *stack)
{
	struct walk walk;

	if (!stack->plan)
		stack->len = 0;
	walk_init(&walk, vm, stack, &copy->regs);
	walk_over_copy(&walk, copy);
	walk.unwind.find_rule = find_user_rule;
	walk.unwind.is_code = is_user_code;
	walk.unwind.user_fp = true;
	walk_on(&walk);
	cut_false_caller(&walk);
	stack->walked_blind = false;
	if (stack->task_key && stack->end == GUESTCC_END_ROOT)
		session_set_hint(vm->session, stack->task_key,
				 guestcc_stack_bottom(&walk.unwind.regs) + TOP_MARGIN);
	else if (stack->task_key && stack->end == GUESTCC_END_COPY && copy->len)
		session_set_hint(vm->session, stack->task_key, 0);
}

static void stack_init(struct guest_stack *stack, uint64_t time, enum guestcc_end end)
{
	memset(stack, 0, offsetof(struct guest_stack, found_task));
	stack->time = time;
	stack->end = end;
	stack->resumed_at = UINT32_MAX;
}

void resume_sample(struct collected_vm *vm, const struct guestcc_sample *sample,
		   const struct guestcc_cpu *newest, struct guest_stack *stack)
{
	struct sample_parts parts = sample_parts(sample);
	bool in_user = parts.copy && parts.copy->regs.flags & GUESTCC_REGS_USER;

	stack_init(stack, sample->time, sample->end);
	stack->chain = sample->chains;
	stack->len = sample->guest_len;
	stack->plan = sample->plan;
	stack->in_kernel = parts.cpu ? vm_kernel_for(vm, parts.cpu, newest) :
				       vm_kernel_of_plan(vm, sample->plan);
	if (stack->in_kernel && parts.copy && !in_user)
		resume_kernel(vm, parts.copy, stack);
	if (!stack->in_kernel)
		return;
	owner_find(vm, sample, stack);
	stack->walked_blind = true;
	if (!in_user || stack->end == GUESTCC_END_USER_BOUNDARY ||
	    !vm->kernel->recipe.field_count || vm->worker->options->call_graph != CALL_GRAPH_AUTO)
		return;
	if (stack->process) {
		resume_user(vm, parts.copy, stack);
	} else if (stack->end != GUESTCC_END_BUDGET) {
		stack->len = parts.cpu ? 2 : stack->len;
		stack->end = GUESTCC_END_NO_RULE;
	}
}

void resume_asleep(struct collected_vm *vm, const struct guestcc_vcpu *vcpu,
		   struct guest_stack *stack)
{
	struct guestcc_cpu cpu = vcpu->cpu;
	struct guest_space space;
	struct walk walk;

	stack_init(stack, vm->now, GUESTCC_END_NO_STATE);
	if (!(vcpu->flags & GUESTCC_VCPU_STATE))
		return;
	guest_space_init(&space, &vm->ram, &cpu.paging, 8);
	guest_read(&space, cpu.vectors, cpu.first_vector, sizeof(cpu.first_vector));
	stack->in_kernel = vm_kernel_for(vm, &cpu, &cpu);
	stack->resumed_plan = vm->plan;
	walk_init(&walk, vm, stack, &vcpu->regs);
	guest_space_init(&space, &vm->ram, &cpu.paging, 8);
	walk.unwind.memory = guest_space_window(&space);
	walk.unwind.kernel_fp = true;
	if (stack->in_kernel)
		walk_kernel(&walk);
	else
		walk_on(&walk);
}
