// SPDX-License-Identifier: GPL-2.0
#include "cli/top_view.h"

#include "export/report.h"
#include "profile/label.h"

#define NODES_MAX 100000 /* each update visits them all, those of earlier intervals too */

static void start_tree_afresh(struct top_view *top)
{
	const struct function *old = calltree_function(&top->tree, top->selected);
	struct calltree fresh = {};

	top->selected =
		calltree_add_function(&fresh, calltree_name(&top->tree, top->selected),
				      calltree_object(&top->tree, top->selected), old->space);
	calltree_release(&top->tree);
	top->tree = fresh;
}

static void set_costs(struct top_view *top, unsigned int view, GArray *costs)
{
	g_clear_pointer(&top->costs[view], g_array_unref);
	top->costs[view] = costs;
}

void top_view_sort(struct top_view *top, bool by_total)
{
	top->by_total = by_total;
	if (top->tree.nodes)
		set_costs(top, 0, costs_of_functions(&top->tree, by_total));
}

void top_view_update(struct top_view *top, struct tally *tally)
{
	size_t len;
	FILE *out;

	if (top->tree.node_count + top->tree.functions.last > NODES_MAX)
		start_tree_afresh(top);
	tally_choose_main(tally);
	calltree_weigh(&top->tree, tally, SIDE_NOW);
	top_view_sort(top, top->by_total);
	for (unsigned int i = 1; i < VIEW_COUNT; i++)
		set_costs(top, i, costs_of_groups(&top->tree, tally, views[i].grouping));
	free(top->summary);
	out = open_memstream(&top->summary, &len);
	report_headline(out, tally);
	fputc('\n', out);
	report_vcpus(out, tally);
	fclose(out);
	if (tally->notes->len) {
		g_free(top->note);
		top->note = label_printable(tally->notes->pdata[tally->notes->len - 1]);
		g_ptr_array_set_size(tally->notes, 0);
	}
	tally_clear(tally);
}

unsigned int top_view_cursor(const struct top_view *top)
{
	for (unsigned int i = 0; top->costs[0] && i < top->costs[0]->len; i++)
		if (cost_at(top->costs[0], i)->function == top->selected)
			return i;
	return 0;
}

char *top_view_table(const struct top_view *top, unsigned int lines)
{
	const GArray *costs = top->costs[top->view - views];
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	if (costs && top->opened) {
		const struct cost absent = { top->selected };
		const struct cost *cost =
			costs->len ? cost_at(costs, top_view_cursor(top)) : &absent;

		report_neighbours(out, &top->tree, cost->function == top->selected ? cost : &absent,
				  MAX(lines / 2, 3) - 2);
	} else if (costs) {
		report_costs(out, &top->tree, costs, top->view->heading, lines);
	}
	fclose(out);
	return text;
}

void top_view_print(const struct top_view *top, unsigned int lines)
{
	g_autofree char *table = top_view_table(top, lines);

	printf("%s\n%s\n", top->summary, table);
}

void top_view_release(struct top_view *top)
{
	for (unsigned int i = 0; i < VIEW_COUNT; i++)
		set_costs(top, i, NULL);
	calltree_release(&top->tree);
	free(top->summary);
	g_free(top->note);
}
