// SPDX-License-Identifier: GPL-2.0
#include "export/export.h"

#include "base/scoped.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/views.h"
#include "profile/label.h"

#define FORMATS "folded, html, svg, pprof, firefox, speedscope, perfetto or perf"

static const struct export_format *pick_format(const struct command *cmd, const char *name,
					       const char *path)
{
	bool to_stdout = !path || !strcmp(path, "-");
	const struct export_format *format = name || to_stdout ?
						     export_format_called(name ?: "folded") :
						     export_format_for_path(path);

	if (!format && name)
		usage_error(cmd, "--format: '%s' is not " FORMATS, name);
	if (!format)
		usage_error(cmd, "the suffix of %s names no format; add -f and one of " FORMATS,
			    path);
	if (to_stdout && (format->needs_seek || (format->is_binary && isatty(STDOUT_FILENO))))
		usage_error(cmd, "-f %s needs -o FILE", format->name);
	return format;
}

static char *title_of(const char *path, const struct tally *tally)
{
	g_autofree char *name = g_path_get_basename(path), *text = NULL;
	SCOPED(roster) roster = {};
	uint32_t vm = 0;

	roster_build(&roster, tally);
	for (const struct row *row = NULL; !vm && (row = tally_next(tally, row));)
		vm = profile_task(tally->profile, row->task)->vm;
	text = g_strdup_printf("%s, %s", vm && !roster.several ? roster_vm(&roster, vm) : name,
			       profile_string(tally->profile, tally_event(tally)->name));
	return label_printable(text);
}

static int write_export(const struct export_format *format, const char *path,
			const struct input *in, struct tally *tally, struct error *err)
{
	g_autofree char *title = title_of(in->path, tally);
	SCOPED(output) out = {};
	int ret = output_open(&out, path, 0666, err);

	if (!ret)
		ret = format->write(&(struct export_job){ tally, title, out.stream }, err);
	return ret ?: output_commit(&out, err);
}

static int export_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	const struct export_format *format;
	const char *name = NULL, *path = NULL;
	SCOPED(input) in = {};
	SCOPED(tally) tally = {};
	const struct opt opts[] = {
		OPT_STRING('f', "format", &name, "FORMAT", FORMATS),
		OPT_STRING('o', "output", &path, "FILE",
			   "write to FILE, whose suffix can stand for -f"),
		OPTS_INPUT(&in),
		{},
	};
	int ret;

	options_parse_all(cmd, opts, argc, argv);
	format = pick_format(cmd, name, path);
	if (format->shows_calls && !in.session.itrace.is_set)
		itrace_parse(&in.session.itrace, "cr", err);
	tally_start(&tally, &in.profile, format->needs_ticks);
	ret = output_check(path, in.path ?: DEFAULT_RECORDING, err) ?:
		      input_read(&in, &tally.sink, err);
	if (input_failed(ret))
		return ret;
	choose_event(&tally);
	if (!tally.samples && !ret && !in.filter.refused)
		notice(&stderr_notices,
		       "%s has no samples; 'guestcc report' shows whether the VM was idle",
		       in.path);
	return write_export(format, path, &in, &tally, err) ?: ret;
}

COMMAND(export, .summary = "write a flame graph, or a profile for another viewer",
	.usage = "[-i FILE] [-f FORMAT] [-o FILE] [OPTIONS]",
	.examples = "guestcc export -o web1.html\n"
		    "guestcc export --comm postgres -o postgres.svg\n"
		    "guestcc export -o web1.pb.gz && pprof -top web1.pb.gz\n"
		    "guestcc export -f folded | grep copy_user\n",
	.run = export_run);
