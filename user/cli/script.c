// SPDX-License-Identifier: GPL-2.0
#include "export/script.h"

#include "base/scoped.h"
#include "cli/input.h"
#include "pt/script.h"

static int set_fields(const struct opt *opt, const char *arg, struct error *err)
{
	return fields_parse(opt->into, arg, err);
}

static int script_session(struct input *in, void *ctx, struct error *err)
{
	return perf_session_script(&in->session, ctx, err);
}

static int script_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct script_options options = { .fd = STDOUT_FILENO };
	SCOPED(input) in = { .read_session = script_session, .ctx = &options };
	SCOPED(script) script = {};
	const struct opt opts[] = {
		OPT_CALL('F', "fields", set_fields, &options.fields, "FIELD,...",
			 "the columns; +FIELD adds one, -FIELD drops one"),
		OPT_FLAG('G', "hide-call-graph", &options.fields.hide_call_graph,
			 "one line a sample"),
		OPT_FLAG(0, "ns", &options.fields.nanoseconds, "times to the nanosecond"),
		OPT_FLAG(0, "call-trace", &options.call_trace, "a trace's calls, indented"),
		OPT_FLAG('D', "dump-raw-trace", &options.packets, "a trace's packets"),
		OPTS_INPUT(&in),
		{},
	};

	options_parse_all(cmd, opts, argc, argv);
	options.filter = &in.filter;
	script_start(&script, &in.profile, &options.fields, stdout, &stderr_notices);
	return input_read(&in, &script.sink, err);
}

COMMAND(script, .summary = "print each sample with its stack, as perf script does",
	.usage = "[-i FILE] [-F FIELDS] [OPTIONS]",
	.examples = "guestcc script --vcpu 0 --time +2,+2.5\n"
		    "guestcc script -G -F comm,pid,time,ip,sym\n",
	.run = script_run);
