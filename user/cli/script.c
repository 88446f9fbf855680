// SPDX-License-Identifier: GPL-2.0
#include "export/script.h"

#include "base/scoped.h"
#include "cli/input.h"

static int set_fields(const struct opt *opt, const char *arg, struct error *err)
{
	return fields_parse(opt->into, arg, err);
}

static int script_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct field_choice fields = {};
	SCOPED(input) in = {};
	SCOPED(script) script = {};
	const struct opt opts[] = {
		OPT_CALL('F', "fields", set_fields, &fields, "FIELD,...",
			 "the columns; +FIELD adds one, -FIELD drops one"),
		OPT_FLAG('G', "hide-call-graph", &fields.hide_call_graph, "one line a sample"),
		OPT_FLAG(0, "ns", &fields.nanoseconds, "times to the nanosecond"),
		OPTS_INPUT(&in),
		{},
	};

	options_parse_all(cmd, opts, argc, argv);
	script_start(&script, &in.profile, &fields, stdout, &stderr_notices);
	return input_read(&in, &script.sink, err);
}

COMMAND(script, .summary = "print each sample with its stack, as perf script does",
	.usage = "[-i FILE] [-F FIELDS] [OPTIONS]",
	.examples = "guestcc script --vcpu 0 --time +2,+2.5\n"
		    "guestcc script -G -F comm,pid,time,ip,sym\n",
	.run = script_run);
