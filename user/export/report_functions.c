// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "export/report.h"
#include "profile/label.h"

#define EXITS_MAX 10
#define HOTTEST_STACKS 3
#define STACK_FRAMES 64
#define LINE_WIDTH 100

static double share(const struct calltree *tree, const uint64_t weight[SIDES], enum side side)
{
	return percent(weight[side], tree->nodes[0].total[side]);
}

static const char *where(const struct calltree *tree, uint32_t function)
{
	unsigned int space = calltree_function(tree, function)->space;

	return space == SPACE_OWNER ? "process" : label_space(space);
}

static void print_name(FILE *out, const struct calltree *tree, uint32_t function)
{
	const char *name = calltree_name(tree, function), *object = calltree_object(tree, function);

	if (*object && !(g_str_has_prefix(name, object) && name[strlen(object)] == '+'))
		fprintf(out, *object == '[' ? "%s  %s\n" : "%s  (%s)\n", name, object);
	else
		fprintf(out, "%s\n", name);
}

static void print_function(FILE *out, const struct calltree *tree, uint32_t function)
{
	fprintf(out, "  %-12s  ", where(tree, function));
	print_name(out, tree, function);
}

void report_costs(FILE *out, const struct calltree *tree, const GArray *costs, const char *group,
		  unsigned int lines)
{
	if (group)
		fprintf(out, "   Share  %s\n", group);
	else
		fputs("    Self    Total  Where         Function\n", out);
	for (unsigned int i = 0; i < MIN(lines, costs->len); i++) {
		const struct cost *cost = cost_at(costs, i);

		fprintf(out, "%7.2f%%", share(tree, cost->self, SIDE_NOW));
		if (group) {
			fputs("  ", out);
			print_name(out, tree, cost->function);
			continue;
		}
		fprintf(out, " %7.2f%%", share(tree, cost->total, SIDE_NOW));
		print_function(out, tree, cost->function);
	}
}

static void print_neighbours(FILE *out, const struct calltree *tree, const char *relation,
			     GArray *costs, unsigned int lines)
{
	for (unsigned int i = 0; i < MIN(lines, costs->len); i++) {
		fprintf(out, "  %-9s %7.2f%%", i ? "" : relation,
			share(tree, cost_at(costs, i)->total, SIDE_NOW));
		print_function(out, tree, cost_at(costs, i)->function);
	}
	if (costs->len > lines)
		fprintf(out, "%12sand %u more\n", "", costs->len - lines);
	g_array_unref(costs);
}

void report_neighbours(FILE *out, const struct calltree *tree, const struct cost *cost,
		       unsigned int lines)
{
	print_name(out, tree, cost->function);
	fprintf(out, "  total     %7.2f%%\n  self      %7.2f%%\n",
		share(tree, cost->total, SIDE_NOW), share(tree, cost->self, SIDE_NOW));
	print_neighbours(out, tree, "called by", costs_of_callers(tree, cost), lines);
	print_neighbours(out, tree, "calls", costs_of_callees(tree, cost), lines);
}

void report_exits(FILE *out, const struct calltree *tree, const GArray *functions)
{
	const char *heading = "\n   Total  Exit, and the guest code that causes most of it\n";
	g_autoptr(GArray) exits = g_array_new(false, false, sizeof(struct cost));

	for (unsigned int i = 0; i < functions->len; i++) {
		const struct cost *cost = cost_at(functions, i);
		unsigned int at = 0;

		if (calltree_function(tree, cost->function)->space != SPACE_EXIT)
			continue;
		while (at < exits->len &&
		       cost_at(exits, at)->total[SIDE_NOW] >= cost->total[SIDE_NOW])
			at++;
		g_array_insert_vals(exits, at, cost, 1);
		g_array_set_size(exits, MIN(exits->len, EXITS_MAX));
	}
	for (unsigned int i = 0; i < exits->len; i++) {
		const struct cost *cost = cost_at(exits, i);
		g_autoptr(GArray) causes = costs_of_callers(tree, cost);

		fprintf(out, "%s%7.2f%%  %-24s", i ? "" : heading,
			share(tree, cost->total, SIDE_NOW), calltree_name(tree, cost->function));
		if (causes->len)
			fprintf(out, " %s (%.0f%%)",
				calltree_name(tree, cost_at(causes, 0)->function),
				percent(cost_at(causes, 0)->total[SIDE_NOW],
					cost->total[SIDE_NOW]));
		fputc('\n', out);
	}
}

static void print_stack(FILE *out, const struct calltree *tree, uint32_t node)
{
	int column = fprintf(out, "%7.2f%% ", share(tree, tree->nodes[node].self, SIDE_NOW));

	for (int shown = 0; node; node = calltree_call(tree, node)->parent, shown++) {
		const char *name = calltree_name(tree, calltree_call(tree, node)->function);

		if (shown == STACK_FRAMES) {
			fputs(" < ...", out);
			break;
		}
		if (shown && column + strlen(name) + 3 > LINE_WIDTH)
			column = fprintf(out, "\n%11s", "") - 1;
		column += fprintf(out, shown ? " < %s" : " %s", name);
	}
	fputc('\n', out);
}

void report_hottest_stacks(FILE *out, const struct calltree *tree)
{
	uint32_t best[HOTTEST_STACKS + 1] = {};

	for (uint32_t id = 1; id < tree->node_count; id++) {
		int at = HOTTEST_STACKS;

		for (; at &&
		       tree->nodes[id].self[SIDE_NOW] > tree->nodes[best[at - 1]].self[SIDE_NOW];
		     at--)
			best[at] = best[at - 1];
		best[at] = id;
	}
	fputs("    Self  Hottest stacks, innermost first\n", out);
	for (int i = 0; i < HOTTEST_STACKS && best[i]; i++)
		print_stack(out, tree, best[i]);
}

struct comparison {
	const struct calltree *tree;
	bool by_total;
};

static double change(const struct comparison *c, const struct cost *cost)
{
	const uint64_t *weight = c->by_total ? cost->total : cost->self;

	return share(c->tree, weight, SIDE_NOW) - share(c->tree, weight, SIDE_BEFORE);
}

static int by_change(const void *a, const void *b, void *c)
{
	double x = fabs(change(c, a)), y = fabs(change(c, b));

	return (x < y) - (x > y);
}

void report_changes(FILE *out, const struct calltree *tree, GArray *costs, bool by_total,
		    unsigned int lines)
{
	struct comparison c = { tree, by_total };

	g_array_sort_with_data(costs, by_change, &c);
	fputs("  Before    After   Change  Where         Function\n", out);
	for (unsigned int i = 0; i < MIN(lines, costs->len); i++) {
		const struct cost *cost = cost_at(costs, i);
		const uint64_t *weight = by_total ? cost->total : cost->self;

		if (!weight[SIDE_BEFORE] && !weight[SIDE_NOW])
			continue;
		fprintf(out, "%7.2f%% %7.2f%% %+8.2f", share(tree, weight, SIDE_BEFORE),
			share(tree, weight, SIDE_NOW), change(&c, cost));
		print_function(out, tree, cost->function);
	}
}
