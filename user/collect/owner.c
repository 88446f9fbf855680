// SPDX-License-Identifier: GPL-2.0
#include "collect/owner.h"

#include "collect/worker.h"

/* Until there is a recipe, only its page tables say which process ran; not which of its threads. */
static bool find_task_by_root(struct collected_vm *vm, uint64_t root, struct guest_task *task)
{
	struct kernel *kernel = vm->kernel;
	struct list_walk walk = task_walk(kernel);

	if (vm->root_found_at != vm->now) {
		g_array_set_size(vm->roots, 0);
		if (!allowance_begin(&vm->refreshing))
			return false;
		while (task_next(kernel, &walk, task))
			g_array_append_vals(
				vm->roots,
				&(struct task_root){ task_top_table(kernel, task), *task }, 1);
		vm->root_found_at = vm->now;
		allowance_end(&vm->refreshing);
	}
	for (int exact = 1; exact >= 0; exact--) {
		for (guint i = 0; i < vm->roots->len; i++) {
			const struct task_root *known =
				&g_array_index(vm->roots, struct task_root, i);

			if (kernel->arch->is_root_of(exact ? root :
							     root & ~kernel->arch->root_clear,
						     known->table)) {
				*task = known->task;
				task->tid = -1;
				return true;
			}
		}
	}
	return false;
}

/* Page tables are reused, so a process found by them must also have the code that the module saw. */
static void guess_process(struct collected_vm *vm, const struct guestcc_sample *sample,
			  const struct guestcc_copy *copy, struct guest_stack *stack)
{
	struct guest_space space;
	struct process *process;

	if (!vm->kernel->recipe.field_count ||
	    !find_task_by_root(vm, sample->root, &stack->found_task))
		return;
	process = processes_find(&vm->processes, &stack->found_task);
	if (!process)
		return;
	process_space(&vm->processes, process, &space);
	if (copy->regs.flags & GUESTCC_REGS_USER && !code_is_current(&space, copy))
		return;
	stack->task = &stack->found_task;
	stack->process = process;
}

static const struct guest_task *task_of(struct collected_vm *vm, const struct guestcc_task *raw)
{
	if (vm->task_key != raw->key) {
		task_decode(vm->kernel, raw, &vm->task);
		vm->task_key = raw->key;
		vm->profile_task = 0;
	}
	return &vm->task;
}

/* Where the user's part of the chain starts, or its length if it has none. It has one mark yet. */
static uint32_t user_mark(const struct guest_stack *stack)
{
	if (stack->len && *stack->chain == GUESTCC_MARK_GUEST_USER)
		return 0;
	for (uint32_t i = stack->len; i--;)
		if (stack->chain[i] == GUESTCC_MARK_GUEST_USER)
			return i;
	return stack->len;
}

/*
 * In a context switch or an exit the current task, the page tables and the kernel's stack change
 * one after the other, and meanwhile the user's registers on that stack are not the task's.
 */
static bool is_between_tasks(const struct collected_vm *vm, uint64_t root,
			     const struct guest_stack *stack)
{
	const struct guest_arch *arch = vm->kernel->arch;
	const struct process *process = stack->process;

	if (!process || process->id.mm != stack->task->image.mm)
		return !stack->task->image.mm;
	return !arch->is_root_of(root, process->top_table) &&
	       !arch->is_root_of(root & ~arch->root_clear, process->top_table);
}

void owner_look_ahead(struct collected_vm *vm, const struct guestcc_sample *sample)
{
	const struct guestcc_task *raw = sample_parts(sample).task;

	if (!raw || session_has_hint(vm->session, raw->key) || !vm_kernel_of_plan(vm, sample->plan))
		return;
	if (task_of(vm, raw)->image.mm && !vm->worker->options->kernel_only)
		processes_find(&vm->processes, &vm->task);
	session_set_hint(vm->session, raw->key, 0);
}

void owner_find(struct collected_vm *vm, const struct guestcc_sample *sample,
		struct guest_stack *stack)
{
	struct sample_parts parts = sample_parts(sample);
	uint32_t mark = user_mark(stack);

	if (!parts.task) {
		if (parts.cpu && parts.copy && mark < stack->len)
			guess_process(vm, sample, parts.copy, stack);
		return;
	}
	stack->task = task_of(vm, parts.task);
	stack->task_key = parts.task->key;
	if (mark < stack->len && stack->task->image.mm)
		stack->process = processes_find(&vm->processes, stack->task);
	if (mark && mark < stack->len && is_between_tasks(vm, sample->root, stack)) {
		stack->process = NULL;
		stack->len = mark;
		stack->end = GUESTCC_END_USER_BOUNDARY;
	}
}
