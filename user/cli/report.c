// SPDX-License-Identifier: GPL-2.0
#include "export/report.h"

#include "base/scoped.h"
#include "cli/input.h"
#include "cli/views.h"
#include "profile/label.h"

#define NEIGHBOUR_LINES 8

struct report {
	const struct view *view;
	unsigned int lines;
	bool stats, children, call_graph;
	const char *symbol;
};

static int print_symbol(const struct report *r, const struct calltree *tree,
			const GArray *functions)
{
	int found = 0;

	for (unsigned int i = 0; i < functions->len; i++) {
		if (strcmp(calltree_name(tree, cost_at(functions, i)->function), r->symbol) != 0)
			continue;
		putchar('\n');
		report_neighbours(stdout, tree, cost_at(functions, i), r->lines);
		found++;
	}
	return found;
}

static void print_costs(const struct report *r, const struct tally *tally, struct calltree *tree,
			GArray *functions)
{
	g_autoptr(GArray) costs = r->view->heading ?
					  costs_of_groups(tree, tally, r->view->grouping) :
					  g_array_ref(functions);

	report_exits(stdout, tree, functions);
	putchar('\n');
	report_costs(stdout, tree, costs, r->view->heading, r->lines);
	if (costs->len > r->lines)
		printf("and %u more; -n 0 shows all\n", costs->len - r->lines);
	for (unsigned int i = 0; r->call_graph && i < MIN(r->lines, functions->len); i++) {
		putchar('\n');
		report_neighbours(stdout, tree, cost_at(functions, i), NEIGHBOUR_LINES);
	}
	if (!r->call_graph && !r->view->heading) {
		putchar('\n');
		report_hottest_stacks(stdout, tree);
	}
}

/* Returns how many functions have the name that -S asks for. */
static int print_event(const struct report *r, const char *path, const struct tally *tally)
{
	g_autofree char *name = label_printable(path);
	g_autoptr(GArray) functions = NULL;
	SCOPED(calltree) tree = {};

	calltree_weigh(&tree, tally, SIDE_NOW);
	functions = costs_of_functions(&tree, r->children);
	printf("%s: ", name);
	report_headline(stdout, tally);
	putchar('\n');
	if (r->symbol)
		return print_symbol(r, &tree, functions);
	report_vcpus(stdout, tally);
	if (tally->samples)
		print_costs(r, tally, &tree, functions);
	return 0;
}

static int print_report(const struct report *r, const char *path, struct tally *tally,
			struct error *err)
{
	g_autoptr(GArray) events = tally_events(tally);
	int found = print_event(r, path, tally);

	for (unsigned int i = 1; i < events->len; i++) {
		putchar('\n');
		tally_choose(tally, g_array_index(events, uint32_t, i));
		found += print_event(r, path, tally);
	}
	report_short_stacks(stdout, tally);
	for (unsigned int i = 0; i < tally->notes->len; i++) {
		g_autofree char *note = label_printable(tally->notes->pdata[i]);

		printf("%sNote: %s\n", i ? "" : "\n", note);
	}
	if (r->symbol && !found)
		return fail(err, ENOENT,
			    "no sample is in '%s'; 'guestcc report -n 0' lists the functions",
			    r->symbol);
	return 0;
}

static int report_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct report r = { .view = views, .lines = 25 };
	SCOPED(input) in = {};
	SCOPED(tally) tally = {};
	const struct opt opts[] = {
		OPT_VIEW(&r.view),
		OPT_UINT('n', "lines", &r.lines, 0, INT32_MAX, "N",
			 "lines in a table; default 25, 0 for all"),
		OPT_FLAG(0, "children", &r.children, "sort by total, which includes callees"),
		OPT_FLAG('g', "call-graph", &r.call_graph,
			 "callers and callees of each function listed"),
		OPT_STRING('S', "symbols", &r.symbol, "FUNCTION",
			   "callers and callees of this function"),
		OPT_FLAG(0, "stats", &r.stats, "counts, as \"name: value\" lines"),
		OPTS_INPUT(&in),
		{},
	};
	int ret;

	options_parse_all(cmd, opts, argc, argv);
	r.lines = r.lines ?: UINT_MAX;
	tally_start(&tally, &in.profile, false);
	ret = input_read(&in, &tally.sink, err);
	if (input_failed(ret))
		return ret;
	tally_choose_main(&tally);
	if (!r.stats)
		return print_report(&r, in.path, &tally, err) ?: ret;
	report_stats(stdout, &tally);
	say_notes(&tally);
	return ret;
}

COMMAND(report, .summary = "show where a recording's time goes, by vCPU and by function",
	.usage = "[-i FILE] [OPTIONS]",
	.examples = "guestcc report\n"
		    "guestcc report --by process\n"
		    "guestcc report --comm postgres -S copy_user_generic\n"
		    "guestcc report --elf ./server --stats\n",
	.run = report_run);
