// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "base/scoped.h"
#include "cli/targets.h"
#include "cli/top_view.h"
#include "profile/filter.h"

#define FIRST_NS 1050000000 /* just after the collector's first account of the vCPUs' time */

struct top {
	struct collect_client client;
	struct tally tally;
	struct filter filter;
	struct top_view view;
	uint64_t delay_ns, due_ns;
	unsigned int lines, count, shown;
	bool plain, on_screen;
};

static void top_release(struct top *top)
{
	tally_release(&top->tally);
	filter_release(&top->filter);
	top_view_release(&top->view);
}

static int show(struct top *top, struct error *err)
{
	top_view_update(&top->view, &top->tally);
	if (top->on_screen)
		top_screen_draw(&top->view);
	else
		top_view_print(&top->view, top->lines ?: UINT_MAX);
	top->shown++;
	return fflush(stdout) ? fail_errno(err, "cannot write to standard output") : 0;
}

/* The tally's ids are about to lose their meaning, so the interval ends early. */
static int forget(struct sink *sink, struct error *err)
{
	struct top *top = (struct top *)((char *)sink - offsetof(struct top, tally.sink));
	int ret = show(top, err);

	calltree_forget_source(&top->view.tree);
	return ret;
}

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	struct top *top = (struct top *)client;
	int ret;

	tally_start(&top->tally, profile, false);
	top->tally.sink.forget = forget;
	client->sink = filter_attach(&top->filter, profile, &top->tally.sink);
	top->due_ns = top->plain ? top->delay_ns : MIN(top->delay_ns, FIRST_NS);
	if (top->plain)
		return 0;
	ret = top_screen_open(err);
	top->on_screen = !ret;
	if (top->on_screen)
		top_screen_draw(&top->view);
	return ret;
}

static int progress(struct collect_client *client, const struct collect_totals *totals,
		    struct error *err)
{
	struct top *top = (struct top *)client;

	if (top->on_screen && !top_screen_take_keys(&top->view))
		return 1;
	if (totals->elapsed_ns < top->due_ns)
		return 0;
	top->due_ns = totals->elapsed_ns + top->delay_ns;
	return show(top, err) ?: top->count && top->shown >= top->count;
}

/* In the supervisor, so that the terminal is put back however the worker ended. */
static int stop(struct collect_client *client, int ret, struct error *err)
{
	if (((struct top *)client)->on_screen)
		top_screen_close();
	return ret;
}

/* On the screen, lines arrive as the tally's notes instead. */
static void say(void *ctx, const char *line)
{
	if (!((struct top *)ctx)->on_screen)
		notice(&stderr_notices, "%s", line);
}

static int top_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	SCOPED(name_options) names = {};
	SCOPED(targets) targets = {};
	SCOPED(top)
	top = {
		.client = { .start = start, .progress = progress, .stop = stop },
		.view.view = views,
		.delay_ns = 2000000000,
		.lines = 25,
		.plain = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO),
	};
	struct collect_options options = { COLLECT_DEFAULTS, .names = &names,
					   .notices = &(struct notices){ say, &top } };
	const struct opt opts[] = {
		OPTS_TARGETS(&targets),
		OPTS_SAMPLING(&options),
		OPT_VIEW(&top.view.view),
		OPT_FLAG(0, "children", &top.view.by_total,
			 "sort by total, which includes callees"),
		OPT_SECONDS('d', "delay", &top.delay_ns, "between updates (2)"),
		OPT_UINT(0, "count", &top.count, 1, INT32_MAX, "N", "stop after N updates"),
		OPT_FLAG(0, "stdio", &top.plain, "print each update, as when not on a terminal"),
		OPT_UINT('n', "lines", &top.lines, 0, INT32_MAX, "N",
			 "lines in a printed table (25)"),
		OPT_UINTS(0, "vcpu", &top.filter.vcpus, 0, INT32_MAX, "N,...", "only these vCPUs"),
		OPT_WORDS(0, "comm", &top.filter.comms, "NAME,...", "only tasks of these names"),
		OPTS_NAMES(&names),
		{},
	};

	options_parse_all(cmd, opts, argc, argv);
	targets.all |= !targets.pids && !targets.names;
	return targets_choose(&targets, cmd, argv + argc, &options, err) ?:
		       collect(&options, &top.client, err);
}

COMMAND(top, .summary = "watch VMs live, by function, process, vCPU or VM",
	.usage = "[-p PID[,PID] | --vm NAME | --all] [OPTIONS]",
	.examples = "guestcc top                        # every VM\n"
		    "guestcc top --vm web1 --by process\n"
		    "guestcc top --vm web1 --stdio --count 1\n",
	.run = top_run);
