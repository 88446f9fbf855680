// SPDX-License-Identifier: GPL-2.0
#include "collect/guest_frames.h"

#include <stdio.h>

#include "collect/worker.h"
#include "guest/regions.h"

static uint32_t add_object(struct profile *profile, const char *path, const struct build_id *id)
{
	return profile_add_object(
		profile, &(struct object){ profile_add_string(profile, path), .build_id = *id });
}

static uint64_t code_address(const struct frame *frame)
{
	return frame->addr - !!(frame->flags & FRAME_RETURN);
}

static void name_in_kernel(struct collected_vm *vm, uint32_t plan, struct frame *frame)
{
	const struct region *region = vm_find_region(vm, code_address(frame), plan);
	struct profile *profile = &vm->worker->profile;
	const struct kernel *kernel = vm->kernel;
	char path[REGION_NAME_MAX + 2];

	if (!region)
		return;
	if (region->owner) {
		snprintf(path, sizeof(path), "[%s]", region->name);
		frame->object = add_object(profile, path, &region->build_id);
		frame->object_addr = frame->addr - region->rows.start;
	} else {
		frame->object = add_object(profile, GUEST_KERNEL_OBJECT, &kernel->build_id);
		frame->object_addr = frame->addr - kernel->known[SYM_STEXT];
		frame->flags |= FRAME_FROM_STEXT;
	}
	symtab_name_frame(region_symbols(kernel, region), frame->addr, profile, frame, NULL);
}

static void name_in_jit(struct collected_vm *vm, struct process *process, struct frame *frame)
{
	struct profile *profile = &vm->worker->profile;

	process->has_jit = true;
	process_refresh_jit(&vm->processes, process);
	frame->object = add_object(profile, "[anonymous]", &(struct build_id){});
	frame->object_addr = frame->addr;
	symtab_name_frame(&process->jit_symbols, frame->addr, profile, frame, NULL);
}

/* Returns the binary that is to name @frame, if it is in one. */
static struct binary *place_in_process(struct collected_vm *vm, const struct guest_stack *stack,
				       struct frame *frame)
{
	struct code_map *map =
		process_find_map(&vm->processes, stack->process, code_address(frame), stack->time);
	struct binary *binary = map ? process_binary(&vm->processes, stack->process, map) : NULL;

	if (map && !binary)
		name_in_jit(vm, stack->process, frame);
	if (!binary)
		return NULL;
	frame->object =
		add_object(&vm->worker->profile, map->file->file.path, &map->file->file.build_id);
	frame->object_addr =
		binary_address(binary, code_address(frame) - map->vma.start + map->offset) +
		(frame->addr - code_address(frame));
	return binary;
}

unsigned int guest_frame_name(struct collected_vm *vm, const struct guest_stack *stack,
			      uint32_t plan, struct frame *frame, uint32_t ids[BINARY_FRAMES_MAX])
{
	struct worker *worker = vm->worker;
	struct binary *binary = NULL;

	if (is_opaque(stack))
		frame->object =
			add_object(&worker->profile,
				   stack->end == GUESTCC_END_SMM ? "[smm]" : "[nested guest]",
				   &(struct build_id){});
	else if (stack->in_kernel && frame->space == SPACE_GUEST_KERNEL)
		name_in_kernel(vm, plan, frame);
	else if (stack->process)
		binary = place_in_process(vm, stack, frame);
	else if (!stack->in_kernel && worker->names.options->guest_code)
		vmm_code_name(&vm->vmm_code, &worker->profile, frame);
	if (binary)
		return binary_frames(binary, &worker->profile, frame, ids);
	if (!frame->name && !is_opaque(stack))
		names_name_frame(&worker->names, &worker->profile, frame);
	*ids = profile_add_frame(&worker->profile, frame);
	return 1;
}

/* Code without frame pointers keeps anything in that register, and the module cannot tell. */
static void cut_blind_frames(struct collected_vm *vm, struct guest_stack *stack)
{
	bool in_user = false;

	for (uint32_t i = 1; i < stack->len; i++) {
		in_user |= stack->chain[i - 1] == GUESTCC_MARK_GUEST_USER;
		if (in_user && stack->chain[i - 1] < GUESTCC_MARK_MIN &&
		    !process_find_map(&vm->processes, stack->process, stack->chain[i] - 1,
				      stack->time)) {
			stack->len = i;
			stack->end = GUESTCC_END_BAD_FRAME;
		}
	}
}

/* Where all of the kernel's code is known, a return address elsewhere is from a rule that erred. */
static void cut_stray_return(const struct collected_vm *vm, struct guest_stack *stack)
{
	uint32_t last = stack->len - 1;

	if (last == stack->resumed_at && stack->chain[last - 1] < GUESTCC_MARK_MIN && stack->plan &&
	    !stack->process && !vm_find_region(vm, stack->chain[last] - 1, stack->resumed_plan)) {
		stack->len = last;
		stack->end = GUESTCC_END_BAD_FRAME;
	}
}

static bool ends_in_entry_stub(const struct collected_vm *vm, const struct guest_stack *stack)
{
	struct symbol symbol;

	return symtab_find(&vm->kernel->symbols, stack->chain[stack->len - 1], &symbol) &&
	       vm->kernel->arch->is_entry_stub(symbol.name);
}

void guest_frames_settle_end(struct collected_vm *vm, struct guest_stack *stack)
{
	if (!stack->in_kernel || !stack->len)
		return;
	if (stack->process && stack->walked_blind)
		cut_blind_frames(vm, stack);
	cut_stray_return(vm, stack);
	if (stack->end == GUESTCC_END_NO_RULE && ends_in_entry_stub(vm, stack))
		stack->end = GUESTCC_END_USER_BOUNDARY;
}
