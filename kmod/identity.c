// SPDX-License-Identifier: GPL-2.0
#include "identity.h"

#include <linux/hash.h>

/* Reads a word, and notes where it is. One that lies across two pages has no one place. */
static bool witness(struct guestcc_identity *identity, struct unwind_memory *memory, u64 addr,
		    u64 *value)
{
	if (guestcc_memory_read(memory, addr, 8, value))
		return false;
	if (!identity)
		return true;
	if (addr - memory->start > memory->len - 8)
		identity->plan = 0;
	else
		identity->witnesses[identity->witness_count++] =
			(struct guestcc_witness){ memory->bytes + (addr - memory->start), *value };
	return true;
}

bool guestcc_canaries_hold(const struct guestcc_canary *canaries, struct unwind_memory *memory,
			   struct guestcc_identity *identity)
{
	for (int i = 0; i < GUESTCC_CANARIES && canaries[i].gva; i++) {
		u64 value;

		if (!witness(identity, memory, canaries[i].gva, &value) ||
		    value != canaries[i].value)
			return false;
	}
	return true;
}

static bool follow_recipe(struct guestcc_identity *identity, const struct guestcc_recipe *recipe,
			  const struct guestcc_cpu *cpu, struct virtual_memory *virt, u64 gva)
{
	u64 pointer_mask = recipe->word_size == 8 ? U64_MAX : U32_MAX;
	struct guestcc_task *task = &identity->task;
	u64 key = 0;

	if (!gva) {
		u64 addr;
		struct unwind_memory *memory = guestcc_arch_task_pointer(cpu, recipe, virt, &addr);

		if (!memory || !witness(identity, memory, addr, &gva))
			return false;
	}
	*task = (struct guestcc_task){ .gva = gva & pointer_mask };
	for (u32 i = 0; i < recipe->field_count; i++) {
		const struct guestcc_field *field = &recipe->fields[i];
		u64 base = field->base ? task->words[field->base - 1] & pointer_mask : task->gva;

		if (base &&
		    !witness(identity, &virt->memory, base + field->offset, &task->words[i]))
			return false;
		key = (rol64(key, 29) ^ task->words[i]) * GOLDEN_RATIO_64;
	}
	task->key = rol64(key, 29) ?: 1;
	return task->gva;
}

static noinline void identify_anew(struct guestcc_identity *identity,
				   const struct guestcc_live_plan *plan,
				   const struct guestcc_cpu *cpu, struct virtual_memory *virt,
				   u64 task_in_regs)
{
	const struct guestcc_recipe *recipe = &plan->args.recipe;

	identity->plan = plan->serial;
	identity->epoch = virt->epoch;
	identity->tables = virt->tables;
	identity->anchor = cpu->anchor;
	identity->task_was_in_regs = task_in_regs;
	identity->witness_count = 0;
	identity->plan_holds = guestcc_canaries_hold(plan->args.canaries, &virt->memory, identity);
	identity->has_task = identity->plan_holds && recipe->field_count &&
			     follow_recipe(identity, recipe, cpu, virt, task_in_regs);
	if (!identity->has_task)
		identity->plan = 0;
}

static bool witnesses_agree(const struct guestcc_identity *identity)
{
	const struct guestcc_witness *next = identity->witnesses;

	for (const struct guestcc_witness *end = next + identity->witness_count; next < end;
	     next++) {
		u64 word;

		if (!unwind_load64(next->at, &word) || word != next->value)
			return false;
	}
	return true;
}

/*
 * Witnesses are not translated again. That could hide a new kernel only if it came up within one
 * epoch, on the same page tables, and left the old one's canaries and current task where they were.
 */
void guestcc_identify(struct guestcc_identity *identity, const struct guestcc_live_plan *plan,
		      const struct guestcc_cpu *cpu, const struct guestcc_regs *regs,
		      struct virtual_memory *virt)
{
	u64 in_regs = guestcc_arch_task_in_regs(regs);

	if (identity->plan != plan->serial || identity->epoch != virt->epoch ||
	    identity->tables != virt->tables || identity->anchor != cpu->anchor ||
	    (in_regs ? in_regs != identity->task.gva : identity->task_was_in_regs) ||
	    !witnesses_agree(identity))
		identify_anew(identity, plan, cpu, virt, in_regs);
}
