// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "base/scoped.h"
#include "cli/record_pt.h"
#include "cli/rotate.h"
#include "cli/targets.h"
#include "collect/flat.h"
#include "recording/writer.h"

#define CLEAR_LINE "\r\033[K"

struct recorder {
	struct collect_client client;
	struct collect_options options;
	struct recording_writer writer;
	struct rotation rotation;
	const char *path;
	int fd;
	bool on_terminal;
};

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	struct recorder *record = (struct recorder *)client;

	if (record->rotation.period_ns)
		return rotation_start(&record->rotation, record->path, &record->writer, profile,
				      err);
	record->fd = recording_create(record->path, err);
	if (record->fd < 0)
		return record->fd;
	return recording_writer_start(&record->writer, profile, record->fd, record->path, err);
}

static int serve(struct collect_client *client, uint32_t question, struct error *err)
{
	struct rotation *rotation = &((struct recorder *)client)->rotation;

	return rotation->period_ns ? rotation_serve(rotation, err) : -EINVAL;
}

static int stop(struct collect_client *client, int ret, struct error *err)
{
	struct rotation *rotation = &((struct recorder *)client)->rotation;

	return rotation->period_ns ? rotation_stop(rotation, ret, err) : ret;
}

static void say(void *ctx, const char *line)
{
	if (((struct recorder *)ctx)->on_terminal)
		fputs(CLEAR_LINE, stderr);
	notice(&stderr_notices, "%s", line);
}

static uint64_t all_samples(const struct collect_totals *totals)
{
	uint64_t count = 0;

	for (int i = 0; i < ACTIVITY_COUNT; i++)
		count += totals->samples[i];
	return count;
}

static int progress(struct collect_client *client, const struct collect_totals *totals,
		    struct error *err)
{
	struct recorder *record = (struct recorder *)client;

	if (record->on_terminal)
		fprintf(stderr,
			CLEAR_LINE "%.1f s, %" PRIu64 " samples, %" PRIu64 " lost. Ctrl-C stops.",
			totals->elapsed_ns / 1e9, all_samples(totals), totals->lost);
	return rotation_progress(&record->rotation, client, &record->writer, totals->elapsed_ns,
				 err);
}

static void explain_empty(const struct recorder *record, const struct collect_totals *totals)
{
	const struct notices *to = record->options.notices;

	if (!totals->vcpus)
		notice(to,
		       "no samples, for no vCPU ran; is the VM paused, or not started, or not using KVM?");
	else if (totals->run_ns < 10 * 1000000000ULL / record->options.hz)
		notice(to,
		       "no samples, for the VM was idle: its vCPUs ran for %.1f ms; \"guestcc dump\" shows where they sleep",
		       totals->run_ns / 1e6);
	else
		notice(to,
		       "no samples, for %s never fired in the %.1f s that vCPUs ran; use -e cpu-clock",
		       record->options.event, totals->run_ns / 1e9);
}

static void summarize(const struct recorder *record, const struct collect_totals *totals)
{
	const struct notices *to = record->options.notices;
	uint64_t user = totals->samples[ACTIVITY_GUEST_USER],
		 kernel = totals->samples[ACTIVITY_GUEST_KERNEL];
	uint64_t count = all_samples(totals);
	g_autofree char *size = g_format_size(record->rotation.bytes ?: record->writer.bytes);

	if (!count)
		explain_empty(record, totals);
	if (totals->over_budget * 100 > count)
		notice(to,
		       "%" PRIu64
		       " stacks were cut short to spare the guest; lower -F, or raise the module's cpu_percent",
		       totals->over_budget);
	notice(to,
	       "%" PRIu64 " samples (%" PRIu64 " guest user, %" PRIu64 " guest kernel, %" PRIu64
	       " host), %" PRIu64 " lost, of %u vCPU%s in %.1f s; wrote %s%s (%s)",
	       count, user, kernel, count - user - kernel, totals->lost, totals->vcpus,
	       totals->vcpus == 1 ? "" : "s", totals->elapsed_ns / 1e9, record->path,
	       record->rotation.period_ns ? ".*" : "", size);
}

static int finish(struct collect_client *client, const struct collect_totals *totals, int ret,
		  struct error *err)
{
	struct recorder *record = (struct recorder *)client;

	if (record->on_terminal)
		fputs(CLEAR_LINE, stderr);
	if (record->rotation.period_ns)
		ret = ret ?: rotation_end_period(&record->rotation, &record->writer, err);
	else
		ret = ret ?: recording_writer_finish(&record->writer, err);
	if (!ret && record->fd >= 0 && close(record->fd))
		ret = fail_errno(err, "cannot write %s", record->path);
	record->fd = -1;
	if (!ret)
		summarize(record, totals);
	return ret;
}

static int run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	SCOPED(name_options) names = {};
	SCOPED(targets) targets = {};
	struct recorder record = {
		.client = { .start = start,
			    .serve = serve,
			    .stop = stop,
			    .progress = progress,
			    .finish = finish,
			    .sink = &record.writer.sink },
		.options = { COLLECT_DEFAULTS, .names = &names,
			     .notices = &(struct notices){ say, &record } },
		.rotation = { ROTATION_DEFAULTS },
		.path = "guestcc.data",
		.fd = -1,
		.on_terminal = isatty(STDERR_FILENO),
	};
	bool trace = false;
	const struct opt opts[] = {
		OPTS_TARGETS(&targets),
		OPTS_SAMPLING(&record.options),
		OPT_SECONDS('d', "duration", &record.options.duration_ns, "stop after this long"),
		OPT_STRING('o', "output", &record.path, "FILE", "write to FILE (guestcc.data)"),
		OPT_FLAG(0, "pt", &trace, "trace every branch with Intel PT; FILE is a directory"),
		OPTS_ROTATION(&record.rotation),
		OPTS_NAMES(&names),
		{},
	};
	int operand = options_parse(cmd, opts, argc, argv);
	int ret = targets_choose(&targets, cmd, argv + operand, &record.options, err);

	if (record.rotation.period_ns ? !strcmp(record.path, "-") : record.rotation.pprof)
		usage_error(cmd, "--pprof needs --rotate, and --rotate needs a file's name");
	if (trace && (record.rotation.period_ns || record.options.command ||
		      record.options.kernel_only || !strcmp(record.path, "-")))
		usage_error(
			cmd,
			"--pt traces running VMs into a directory: no --rotate, --kernel-only, -o - or command");
	if (trace)
		return ret ?: record_pt(&record.options, record.path, err);
	ret = ret ?: collect(&record.options, &record.client, err);
	if (ret == -ENODEV && !record.options.command && !record.writer.profile)
		ret = collect_flat(&record.options, &record.client, err);
	rotation_release(&record.rotation);
	recording_writer_release(&record.writer);
	fd_release(&record.fd);
	return ret;
}

COMMAND(record, .summary = "sample a VM's call stacks into a file",
	.usage = "(-p PID[,PID] | --vm NAME | --all | -- VMM ARGS...) [OPTIONS]",
	.examples =
		"guestcc record -p $(pidof qemu-system-x86_64) -d 10\n"
		"guestcc record --vm web1 -F 4000 -o web1.data\n"
		"guestcc record --all -F 97 --rotate 60 --keep 1440 -o /var/lib/guestcc/host\n"
		"guestcc record --elf unikernel.elf -- qemu-system-x86_64 -accel kvm -kernel unikernel.elf\n",
	.run = run);
