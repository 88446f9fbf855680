// SPDX-License-Identifier: GPL-2.0
#include "plan.h"

#include <linux/bsearch.h>
#include <linux/slab.h>

void guestcc_planner_init(struct guestcc_planner *planner)
{
	xa_init_flags(&planner->tables, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
}

/* Frees the tables that @plan, which may be NULL, does not list. */
static void sweep_tables(struct guestcc_planner *planner, const struct guestcc_live_plan *plan)
{
	struct guestcc_code *code;
	unsigned long handle;

	for (u32 i = 0; plan && i < plan->args.table_count; i++)
		plan->code[i]->listed = true;
	xa_for_each(&planner->tables, handle, code) {
		if (code->listed) {
			code->listed = false;
			continue;
		}
		xa_erase(&planner->tables, handle);
		planner->bytes -= code->bytes;
		guestcc_code_free(code);
	}
}

void guestcc_planner_destroy(struct guestcc_planner *planner)
{
	sweep_tables(planner, NULL);
	xa_destroy(&planner->tables);
	kvfree(rcu_dereference_protected(planner->plan, true));
}

long guestcc_planner_add_table(struct guestcc_planner *planner, const struct guestcc_table *args)
{
	struct guestcc_code *code =
		guestcc_code_load(args, GUESTCC_MAX_TABLE_BYTES - planner->bytes);
	u32 handle;
	int ret;

	if (IS_ERR(code))
		return PTR_ERR(code);
	ret = xa_alloc(&planner->tables, &handle, code, XA_LIMIT(1, GUESTCC_MAX_TABLES),
		       GFP_KERNEL);
	if (ret) {
		guestcc_code_free(code);
		return ret;
	}
	planner->bytes += code->bytes;
	return handle;
}

static bool recipe_is_valid(const struct guestcc_recipe *recipe)
{
	if (recipe->field_count > GUESTCC_TASK_WORDS)
		return false;
	for (u32 i = 0; i < recipe->field_count; i++)
		if (recipe->fields[i].base > i)
			return false;
	return !recipe->field_count || recipe->word_size == 4 || recipe->word_size == 8;
}

static int list_tables(struct guestcc_planner *planner, struct guestcc_live_plan *plan)
{
	const u32 __user *handles = u64_to_user_ptr(plan->args.tables);
	u64 end = 0;

	for (u32 i = 0; i < plan->args.table_count; i++) {
		struct guestcc_code *code;
		u32 handle;

		if (get_user(handle, handles + i))
			return -EFAULT;
		code = xa_load(&planner->tables, handle);
		if (!code || code->start < end)
			return -EINVAL;
		end = code->start + code->len;
		plan->code[i] = code;
	}
	return 0;
}

long guestcc_planner_set(struct guestcc_planner *planner, const struct guestcc_plan *args)
{
	struct guestcc_live_plan *plan, *old;
	int ret;

	if (!args->id || args->flags & ~GUESTCC_PLAN_FLAGS || args->reserved ||
	    args->table_count > GUESTCC_MAX_TABLES || !recipe_is_valid(&args->recipe))
		return -EINVAL;
	plan = kvzalloc(struct_size(plan, code, args->table_count), GFP_KERNEL_ACCOUNT);
	if (!plan)
		return -ENOMEM;
	plan->args = *args;
	plan->serial = ++planner->serials;
	ret = list_tables(planner, plan);
	if (ret) {
		kvfree(plan);
		return ret;
	}
	old = rcu_replace_pointer(planner->plan, plan, true);
	if (old)
		synchronize_rcu();
	kvfree(old);
	sweep_tables(planner, plan);
	return 0;
}

static int compare_pc(const void *key, const void *element)
{
	const struct guestcc_code *code = *(struct guestcc_code *const *)element;
	u64 pc = *(const u64 *)key;

	return pc < code->start ? -1 : pc - code->start >= code->len;
}

const struct guestcc_code *guestcc_plan_find(const struct guestcc_live_plan *plan, u64 pc)
{
	struct guestcc_code *const *code = __inline_bsearch(&pc, plan->code, plan->args.table_count,
							    sizeof(*plan->code), compare_pc);

	return code ? *code : NULL;
}
