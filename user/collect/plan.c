// SPDX-License-Identifier: GPL-2.0
/* A session has one plan. Any other VM in the same process is unwound from copies of its stacks. */
#include <sys/ioctl.h>

#include "collect/worker.h"

static bool claim_plan(struct collected_vm *vm)
{
	vm->session->plan_owner = vm->session->plan_owner ?: vm;
	return vm->session->plan_owner == vm;
}

static struct guestcc_plan new_plan(struct collected_vm *vm)
{
	return (struct guestcc_plan){ .size = sizeof(struct guestcc_plan),
				      .vm = vm->id,
				      .id = ++vm->session->plan_ids };
}

/* The module takes rule 0 as it takes any other, and ours is not stored. */
static uint32_t upload_table(struct collected_vm *vm, const struct region *region)
{
	const struct rows *rows = &region->rows;
	g_autofree struct guestcc_rule *rules = g_new(struct guestcc_rule, rows->rules.last + 1);
	struct guestcc_table table = {
		.size = sizeof(table),
		.start = rows->start,
		.len = rows->len,
		.rows = rows->rows ? (uintptr_t)rows->rows->data : 0,
		.row_count = rows->rows ? rows->rows->len : 0,
		.rules = (uintptr_t)rules,
		.rule_count = rows->rules.last + 1,
	};
	int handle;

	for (uint32_t id = 0; id <= rows->rules.last; id++)
		memcpy(rules + id, intern_key(&rows->rules, id, sizeof(*rules)), sizeof(*rules));
	memcpy(table.canaries, region->canaries, sizeof(table.canaries));
	handle = ioctl(vm->session->fd, GUESTCC_ADD_TABLE, &table);
	return MAX(handle, 0);
}

static uint32_t plan_flags(const struct collected_vm *vm)
{
	const struct kernel *kernel = vm->kernel;
	uint32_t flags = kernel->frame_pointers ? GUESTCC_PLAN_KERNEL_FP : 0;

	if (kernel->known[SYM_MODULES] && has_field(kernel, MODULE_LIST))
		flags |= GUESTCC_PLAN_COPY_KERNEL;
	if (kernel->recipe.field_count && vm->worker->options->call_graph == CALL_GRAPH_AUTO)
		flags |= GUESTCC_PLAN_COPY_USER;
	return flags;
}

void plan_upload(struct collected_vm *vm)
{
	const struct kernel *kernel = vm->kernel;
	g_autofree uint32_t *handles = g_new(uint32_t, kernel->regions->len + 1);
	struct guestcc_plan plan = new_plan(vm);
	bool owner = claim_plan(vm);

	vm->plan = plan.id;
	for (guint i = 0; i < kernel->regions->len; i++) {
		struct region *region = kernel->regions->pdata[i];

		region->first_plan = region->first_plan ?: plan.id;
		region->last_plan = plan.id;
		if (owner && !region->handle)
			region->handle = upload_table(vm, region);
		if (region->handle)
			handles[plan.table_count++] = region->handle;
	}
	plan.tables = (uintptr_t)handles;
	plan.flags = plan_flags(vm);
	plan.root_clear = kernel->arch->root_clear;
	plan.high_root = kernel->space.virt.paging.high_root;
	plan.recipe = kernel->recipe;
	memcpy(plan.canaries, kernel->canaries, sizeof(plan.canaries));
	if (owner && ioctl(vm->session->fd, GUESTCC_SET_PLAN, &plan))
		notice(&vm->notices,
		       "the module refused its unwind tables (%s), so samples cost more",
		       strerror(errno));
}

void plan_upload_plain(struct collected_vm *vm, const struct guestcc_cpu *cpu)
{
	struct guestcc_plan plan = new_plan(vm);

	plan.flags = GUESTCC_PLAN_KERNEL_FP;
	for (int i = 0; i < GUESTCC_CANARIES; i++)
		plan.canaries[i] =
			(struct guestcc_canary){ cpu->vectors + 8ULL * i, cpu->first_vector[i] };
	if (cpu->vectors && claim_plan(vm))
		ioctl(vm->session->fd, GUESTCC_SET_PLAN, &plan);
}

void plan_withdraw(struct collected_vm *vm)
{
	struct guestcc_plan plan = new_plan(vm);

	if (vm->session->plan_owner != vm)
		return;
	plan.vm = 0;
	ioctl(vm->session->fd, GUESTCC_SET_PLAN, &plan);
	vm->session->plan_owner = NULL;
}
