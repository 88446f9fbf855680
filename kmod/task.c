// SPDX-License-Identifier: GPL-2.0
#include "task.h"

#include <linux/hash.h>

static bool is_unchanged(const struct guestcc_task_reader *reader, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		const u8 __user *at = reader->found_at[i];
		u64 word;

		if (at && (!unwind_load64(at, &word) || word != reader->task.words[i]))
			return false;
	}
	return true;
}

static noinline bool follow_recipe(struct guestcc_task_reader *reader,
				   const struct guestcc_plan *plan, struct virtual_memory *virt,
				   u64 gva)
{
	const struct guestcc_recipe *recipe = &plan->recipe;
	u64 pointer_mask = recipe->word_size == 8 ? U64_MAX : U32_MAX;
	struct unwind_memory *memory = &virt->memory;
	struct guestcc_task *task = &reader->task;
	bool straddles = false;
	u64 key = 0;

	*reader = (struct guestcc_task_reader){ .task.gva = gva };
	for (u32 i = 0; i < recipe->field_count; i++) {
		const struct guestcc_field *field = &recipe->fields[i];
		u64 base = field->base ? task->words[field->base - 1] & pointer_mask : gva;
		u64 addr = base + field->offset;

		if (base && guestcc_memory_read(memory, addr, 8, &task->words[i]))
			return false;
		if (base) {
			reader->found_at[i] = memory->bytes + addr % GUESTCC_PAGE_SIZE;
			straddles |= addr % GUESTCC_PAGE_SIZE > GUESTCC_PAGE_SIZE - 8;
		}
		key = (rol64(key, 29) ^ task->words[i]) * GOLDEN_RATIO_64;
	}
	task->key = rol64(key, 29) ?: 1;
	reader->plan = straddles ? 0 : plan->id;
	reader->epoch = virt->epoch;
	reader->tables = virt->tables;
	return gva;
}

bool guestcc_task_read(struct guestcc_task_reader *reader, const struct guestcc_plan *plan,
		       struct virtual_memory *virt, u64 gva)
{
	if (reader->task.gva == gva && reader->plan == plan->id && reader->epoch == virt->epoch &&
	    reader->tables == virt->tables && is_unchanged(reader, plan->recipe.field_count))
		return gva;
	return follow_recipe(reader, plan, virt, gva);
}
