// SPDX-License-Identifier: GPL-2.0
#include "profile/costs.h"

#include "base/scoped.h"

struct ranking {
	const struct calltree *tree;
	bool by_total;
};

static int by_cost(const void *a, const void *b, void *ctx)
{
	const struct cost *x = a, *y = b;
	const struct ranking *r = ctx;

	if (!r->by_total && x->self[SIDE_NOW] != y->self[SIDE_NOW])
		return x->self[SIDE_NOW] < y->self[SIDE_NOW] ? 1 : -1;
	if (x->total[SIDE_NOW] != y->total[SIDE_NOW])
		return x->total[SIDE_NOW] < y->total[SIDE_NOW] ? 1 : -1;
	return strcmp(calltree_name(r->tree, x->function), calltree_name(r->tree, y->function));
}

static GArray *costs_new(const struct calltree *tree)
{
	return g_array_set_size(g_array_new(false, true, sizeof(struct cost)),
				tree->functions.last + 1);
}

/* Takes costs indexed by function; keeps those with a weight and sorts them. */
static GArray *costs_rank(GArray *costs, const struct calltree *tree, bool by_total)
{
	struct cost *all = (struct cost *)costs->data;
	uint32_t kept = 0;

	for (uint32_t id = 1; id < costs->len; id++) {
		all[id].function = id;
		if (all[id].total[SIDE_NOW] || all[id].total[SIDE_BEFORE])
			all[kept++] = all[id];
	}
	g_array_sort_with_data(g_array_set_size(costs, kept), by_cost,
			       &(struct ranking){ tree, by_total });
	return costs;
}

GArray *costs_of_functions(struct calltree *tree, bool by_total)
{
	g_autofree uint32_t *open_calls = g_new0(uint32_t, tree->functions.last + 1);
	GArray *costs = costs_new(tree);

	calltree_link(tree);
	for (struct walk walk = {}; calltree_step(tree, &walk);) {
		uint32_t function = calltree_call(tree, walk.node)->function;
		struct cost *cost = &g_array_index(costs, struct cost, function);
		struct node *node = &tree->nodes[walk.node];

		open_calls[function] += walk.leaving ? -1 : 1;
		if (walk.leaving || calltree_function(tree, function)->space == SPACE_OWNER)
			continue;
		for (int side = 0; side < SIDES; side++) {
			cost->self[side] += node->self[side];
			cost->total[side] += open_calls[function] == 1 ? node->total[side] : 0;
		}
		if (open_calls[function] == 1) {
			node->next_outermost = cost->outermost;
			cost->outermost = walk.node;
		}
	}
	return costs_rank(costs, tree, by_total);
}

static void credit(GArray *costs, uint32_t function, uint64_t weight)
{
	g_array_index(costs, struct cost, function).total[SIDE_NOW] += weight;
}

GArray *costs_of_callers(const struct calltree *tree, const struct cost *of)
{
	GArray *costs = costs_new(tree);

	for (uint32_t id = of->outermost; id; id = tree->nodes[id].next_outermost)
		credit(costs, calltree_call(tree, calltree_call(tree, id)->parent)->function,
		       tree->nodes[id].total[SIDE_NOW]);
	return costs_rank(costs, tree, true);
}

/* @via holds, by depth below @top, the callee that a node's samples count for; 0 stands for none. */
static void credit_callees(GArray *costs, const struct calltree *tree, uint32_t top, GArray *via)
{
	uint32_t function = calltree_call(tree, top)->function;

	for (struct walk walk = { top }; calltree_step(tree, &walk) && walk.node != top;) {
		uint32_t here = calltree_call(tree, walk.node)->function, *callees;

		if (walk.leaving)
			continue;
		callees = (uint32_t *)g_array_set_size(via, walk.depth + 1)->data;
		callees[walk.depth] = here == function ? 0 : callees[walk.depth - 1] ?: here;
		credit(costs, callees[walk.depth], tree->nodes[walk.node].self[SIDE_NOW]);
	}
}

GArray *costs_of_callees(const struct calltree *tree, const struct cost *of)
{
	g_autoptr(GArray) via = g_array_new(false, true, sizeof(uint32_t));
	GArray *costs = costs_new(tree);

	for (uint32_t id = of->outermost; id; id = tree->nodes[id].next_outermost)
		credit_callees(costs, tree, id, via);
	return costs_rank(costs, tree, true);
}

static char *group_name(const struct roster *roster, const struct row *row, enum grouping by)
{
	const struct task *task = profile_task(roster->profile, row->task);
	g_autofree char *process = NULL;

	if (by == GROUP_VM)
		return g_strdup(roster_vm(roster, task->vm));
	if (by == GROUP_VCPU)
		return row->vcpu < 0 ? g_strdup("no vCPU") : g_strdup_printf("vCPU %d", row->vcpu);
	process = task->comm ? roster_process(roster, row->task) : g_strdup("[unknown]");
	return task->pid < 0 ? g_strdup(process) : g_strdup_printf("%s (%d)", process, task->pid);
}

GArray *costs_of_groups(struct calltree *tree, const struct tally *tally, enum grouping by)
{
	g_autoptr(GArray) functions = g_array_new(false, true, sizeof(uint32_t));
	GArray *costs = costs_new(tree);
	SCOPED(roster) roster = {};
	SCOPED(intern) named = {};

	roster_build(&roster, tally);
	for (const struct row *row = NULL; (row = tally_next(tally, row));) {
		uint32_t key[4] = { row->task, row->vcpu, true };
		uint32_t index = intern_add(&named, key, sizeof(key)) - 1;
		struct cost *cost;

		if (index == functions->len) {
			g_autofree char *name = group_name(&roster, row, by);
			const char *vm =
				roster_vm(&roster, profile_task(tally->profile, row->task)->vm);
			uint32_t id = calltree_add_function(tree, name, by == GROUP_VM ? "" : vm,
							    SPACE_OWNER);

			g_array_append_val(functions, id);
			g_array_set_size(costs, tree->functions.last + 1);
		}
		cost = &g_array_index(costs, struct cost,
				      g_array_index(functions, uint32_t, index));
		cost->total[SIDE_NOW] = cost->self[SIDE_NOW] += row->weight;
	}
	return costs_rank(costs, tree, true);
}
