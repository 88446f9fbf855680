// SPDX-License-Identifier: GPL-2.0
#include "base/scoped.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/views.h"
#include "export/export.h"
#include "export/report.h"
#include "profile/label.h"

struct diff {
	struct input in; /* reads one file, then the other */
	const char *paths[SIDES], *output;
	unsigned int lines;
	bool children;
	struct calltree tree;
	char *events[SIDES], *headlines[SIDES];
	enum unit unit;
};

static void diff_release(struct diff *d)
{
	input_release(&d->in);
	calltree_release(&d->tree);
	for (int side = 0; side < SIDES; side++) {
		g_free(d->events[side]);
		free(d->headlines[side]);
	}
}

static char *headline_of(const char *path, const struct tally *tally)
{
	g_autofree char *name = label_printable(path);
	char *text = NULL;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	fprintf(out, "%s, ", name);
	report_headline(out, tally);
	fclose(out);
	return text;
}

/* A comparison with part of a damaged file would mislead, so that fails outright. */
static int read_side(struct diff *d, enum side side, struct error *err)
{
	SCOPED(tally) tally = {};
	int ret;

	perf_session_release(&d->in.session);
	d->in.session = (struct perf_session){};
	d->in.path = d->paths[side];
	tally_start(&tally, &d->in.profile, false);
	ret = output_check(d->output, d->in.path, err) ?: input_read(&d->in, &tally.sink, err);
	if (ret)
		return ret;
	choose_event(&tally);
	if (!tally.weight)
		return fail(err, ENODATA, "%s has no samples to compare", d->in.path);
	calltree_weigh(&d->tree, &tally, side);
	d->unit = tally_event(&tally)->unit;
	d->events[side] = g_strdup(profile_string(tally.profile, tally_event(&tally)->name));
	d->headlines[side] = headline_of(d->in.path, &tally);
	return 0;
}

static void print_table(struct diff *d)
{
	g_autoptr(GArray) costs = costs_of_functions(&d->tree, d->children);

	printf("Before: %s\nAfter:  %s\n\n", d->headlines[SIDE_BEFORE], d->headlines[SIDE_NOW]);
	report_changes(stdout, &d->tree, costs, d->children, d->lines ?: UINT_MAX);
}

static int write_file(struct diff *d, bool svg, struct error *err)
{
	g_autofree char *title = g_strdup_printf("From %s, to %s", d->headlines[SIDE_BEFORE],
						 d->headlines[SIDE_NOW]);
	SCOPED(output) out = {};
	int ret = output_open(&out, d->output, 0666, err);

	if (ret)
		return ret;
	if (svg)
		svg_write(out.stream, &d->tree, title, d->unit, true);
	else
		folded_write(out.stream, &d->tree, true);
	return output_commit(&out, err);
}

static int diff_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	SCOPED(diff) d = { .lines = 25, .tree.anonymous = true };
	const struct export_format *format = NULL;
	const struct opt opts[] = {
		OPT_STRING('o', "output", &d.output, "FILE",
			   "write a flame graph (.svg) or lines (.folded)"),
		OPT_UINT('n', "lines", &d.lines, 0, INT32_MAX, "N",
			 "lines in the table; default 25, 0 for all"),
		OPT_FLAG(0, "children", &d.children, "compare totals, which include callees"),
		OPTS_FILTERS(&d.in.filter),
		OPTS_NAMES(&d.in.name_options),
		{},
	};
	int first = options_parse(cmd, opts, argc, argv), ret;

	if (argc != first && argc != first + 2)
		usage_error(cmd, "name two recordings, or none");
	d.paths[SIDE_BEFORE] = argc > first ? argv[first] : DEFAULT_RECORDING ".old";
	d.paths[SIDE_NOW] = argc > first ? argv[first + 1] : DEFAULT_RECORDING;
	if (d.output) {
		format = export_format_for_path(d.output);
		if (!format || (format->write != export_svg && format->write != export_folded))
			usage_error(cmd, "%s must end in .svg or .folded", d.output);
	}
	ret = read_side(&d, SIDE_BEFORE, err) ?: read_side(&d, SIDE_NOW, err);
	if (ret)
		return ret;
	if (strcmp(d.events[SIDE_BEFORE], d.events[SIDE_NOW]) != 0)
		notice(&stderr_notices, "this compares shares of %s with shares of %s",
		       d.events[SIDE_BEFORE], d.events[SIDE_NOW]);
	if (format)
		return write_file(&d, format->write == export_svg, err);
	print_table(&d);
	return 0;
}

COMMAND(diff, .summary = "compare two recordings, as a table or a flame graph",
	.usage = "[BEFORE AFTER] [-o FILE] [OPTIONS]",
	.examples = "guestcc diff                       # guestcc.data.old with guestcc.data\n"
		    "guestcc diff monday.data today.data -o change.svg\n",
	.run = diff_run);
