// SPDX-License-Identifier: GPL-2.0
/* Reads a guest for one sample, as its plan directs. Context: hard IRQ. */
#include "sampler.h"

static void open_memory(struct guestcc_stack *stack, bool kernel_only,
			const struct guestcc_plan *plan, u64 root_clear)
{
	struct guestcc_ram_cache *cache = stack->ram.cache;
	struct guestcc_paging *paging = &stack->virt.paging;

	guestcc_virtual_init(&stack->virt, &stack->ram.memory, &stack->guest.cpu.paging);
	stack->virt.hide_user = kernel_only;
	paging->root &= ~root_clear;
	/* Above the table's address is the address space's number. */
	if (plan && plan->high_root &&
	    ((plan->high_root - paging->high_root) & GENMASK_ULL(47, 0)) <= SZ_128K + 1)
		paging->high_root = plan->high_root;
	guestcc_virtual_use_shortcuts(&stack->virt, cache->shortcuts, cache->epoch);
}

/* Returns whether the canaries hold and any recipe works, with these bits of the root cleared. */
static bool try_root(struct guestcc_stack *stack, const struct guestcc_live_plan *plan,
		     bool kernel_only, u64 root_clear)
{
	open_memory(stack, kernel_only, &plan->args, root_clear);
	guestcc_identify(&stack->identity, plan, &stack->guest.cpu, &stack->unwind.regs,
			 &stack->virt);
	stack->plan = stack->identity.plan_holds ? plan : NULL;
	return plan->args.recipe.field_count ? stack->identity.has_task :
					       stack->identity.plan_holds;
}

/*
 * Finds whether the plan still describes this guest, and by it who is running. In a guest that
 * does not isolate its page tables the other root may be another process's, so it is trusted only
 * once it has worked where the given one did not.
 */
void guestcc_stack_identify(struct guestcc_stack *stack, struct guestcc_sampler *sampler, u32 vm)
{
	const struct guestcc_live_plan *plan = rcu_dereference(sampler->planner.plan);
	bool hide = sampler->kernel_only;

	stack->plan = NULL;
	stack->wants_copy = false;
	if (plan && plan->args.vm == vm) {
		u64 clear = stack->guest.cpu.paging.root & plan->args.root_clear;

		if (stack->isolating_plan == plan->serial ? try_root(stack, plan, hide, clear) :
							    try_root(stack, plan, hide, 0))
			return;
		if (clear && try_root(stack, plan, hide, clear)) {
			stack->isolating_plan = plan->serial;
			return;
		}
		if (clear)
			try_root(stack, plan, hide, 0);
	}
	if (!stack->plan)
		open_memory(stack, hide, NULL, 0);
}

static noinline const struct guestcc_rule *find_rule_elsewhere(struct guestcc_stack *stack, u64 pc)
{
	static const struct guestcc_rule stop = { .kind = GUESTCC_RULE_STOP };
	const struct guestcc_code *code = guestcc_plan_find(stack->plan, pc);

	stack->code = code && guestcc_canaries_hold(code->canaries, &stack->virt.memory, NULL) ?
			      code :
			      NULL;
	if (stack->code)
		return guestcc_code_find(code, pc);
	return stack->plan->args.flags & GUESTCC_PLAN_COPY_KERNEL ? &stop : NULL;
}

static const struct guestcc_rule *find_rule(struct unwind *unwind, u64 pc)
{
	struct guestcc_stack *stack = container_of(unwind, struct guestcc_stack, unwind);
	const struct guestcc_code *code = stack->code;

	if (!code || pc - code->start >= code->len)
		return find_rule_elsewhere(stack, pc);
	return guestcc_code_find(code, pc);
}

static void ask_for_copy(struct guestcc_stack *stack, bool of_unknown_code)
{
	stack->wants_copy = true;
	stack->resume = stack->unwind.regs;
	if (!of_unknown_code ||
	    guestcc_memory_read(&stack->virt.memory, stack->resume.pc, 8, &stack->resume_code))
		stack->resume_code = 0;
}

/* Nothing is known of the guest. The collector may learn more, and then start over. */
static enum guestcc_end walk_unplanned(struct guestcc_stack *stack)
{
	ask_for_copy(stack, true);
	stack->unwind.kernel_fp = true;
	return guestcc_unwind(&stack->unwind);
}

/* Even a chain of one frame has its table looked up, which proves the collector's name for it. */
static enum guestcc_end walk_kernel(struct guestcc_stack *stack)
{
	const struct guestcc_plan *plan = &stack->plan->args;
	struct unwind *unwind = &stack->unwind;
	enum guestcc_end end;

	/* A table without canaries lasts from sample to sample, as long as its plan does. */
	if (stack->code_plan != stack->plan->serial || (stack->code && stack->code->canaries->gva))
		stack->code = NULL;
	stack->code_plan = stack->plan->serial;
	unwind->find_rule = plan->table_count ? find_rule : NULL;
	unwind->kernel_fp = plan->flags & GUESTCC_PLAN_KERNEL_FP;
	end = guestcc_unwind(unwind);
	unwind->find_rule = NULL;
	if (!stack->code && plan->flags & GUESTCC_PLAN_COPY_KERNEL)
		ask_for_copy(stack, true);
	return end;
}

/* Adds the callers to a chain that has been started. */
enum guestcc_end guestcc_stack_walk(struct guestcc_stack *stack, bool kernel_only)
{
	struct unwind *unwind = &stack->unwind;

	unwind->memory = &stack->virt.memory;
	unwind->find_rule = NULL;
	unwind->user_fp = true;
	if (!stack->plan)
		return walk_unplanned(stack);
	if (!(unwind->regs.flags & GUESTCC_REGS_USER)) {
		enum guestcc_end end = walk_kernel(stack);

		if (end != GUESTCC_END_USER_BOUNDARY)
			return end;
		if (kernel_only) {
			unwind->len -= 2; /* the mark, and the address in user code */
			return end;
		}
	}
	/* AArch32's frames are told apart by the code, which a copy lacks. */
	if (!(stack->plan->args.flags & GUESTCC_PLAN_COPY_USER) ||
	    unwind->regs.isa >= GUESTCC_ISA_A32 || unwind->frames >= unwind->max_frames)
		return guestcc_unwind(unwind);
	ask_for_copy(stack, false);
	return GUESTCC_END_COPY;
}

/* Copies up to @max bytes of the stack, as far as @top or the first page that cannot be read. */
void guestcc_stack_copy(struct guestcc_stack *stack, struct guestcc_copy *copy, u32 max, u64 top)
{
	struct unwind_memory *memory = &stack->virt.memory;
	u64 gva = guestcc_stack_bottom(&stack->resume);
	u32 len = 0;

	max &= ~7U;
	if (top > gva && top - gva < max)
		max = ALIGN(top - gva, 8);
	while (len < max && !memory->move(memory, gva + len)) {
		u64 off = gva + len - memory->start;
		u32 count = min_t(u64, max - len, memory->len - off);

		if (__copy_from_user_inatomic(copy->bytes + len, memory->bytes + off, count))
			break;
		len += count;
	}
	copy->regs = stack->resume;
	copy->code = stack->resume_code;
	copy->gva = gva;
	copy->len = len;
}

void guestcc_stack_describe_cpu(struct guestcc_stack *stack, struct guestcc_cpu *cpu)
{
	*cpu = stack->guest.cpu;
	for (int i = 0; i < ARRAY_SIZE(cpu->first_vector); i++)
		if (guestcc_memory_read(&stack->virt.memory, cpu->vectors + 8 * i, 8,
					&cpu->first_vector[i]))
			cpu->first_vector[i] = 0;
}
