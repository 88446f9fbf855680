// SPDX-License-Identifier: GPL-2.0
/*
 * ptgen -o DIR [OPTIONS] COMMAND...: runs each command, and writes what Intel PT would have made of
 * it: DIR/host, DIR/guestPID for each VM, and DIR/truth, which lists every branch.
 */
#include <err.h>

#include "world.h"

#define FLAG(name, field, help)                               \
	{                                                     \
		name, 0, 0, G_OPTION_ARG_NONE, &s.field, help \
	}
#define NUMBER(name, field, help)                                 \
	{                                                         \
		name, 0, 0, G_OPTION_ARG_INT, &s.field, help, "N" \
	}

static struct settings s = { .cpus = 1,
			     .vcpus = 1,
			     .copies = 1,
			     .steps = 10000000,
			     .ticks = 1,
			     .slice = 2000,
			     .psb_bytes = 2048,
			     .scale = 1 };

static const GOptionEntry options[] = {
	{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &s.dir, "the folder to fill", "DIR" },
	{ "cache", 0, 0, G_OPTION_ARG_FILENAME, &s.cache, "keep executions here for other runs",
	  "DIR" },
	NUMBER("steps", steps, "stop a command after so many instructions"),
	NUMBER("copies", copies, "processes for each command"),
	NUMBER("cpus", cpus, "of the host"),
	NUMBER("slice", slice, "the mean of the instructions between interrupts"),
	NUMBER("ticks", ticks, "of the TSC for each instruction"),
	NUMBER("seed", seed, "for all that is random"),
	NUMBER("psb-bytes", psb_bytes, "between PSB packets"),
	NUMBER("overflow", overflow, "instructions between overflows"),
	FLAG("kernel", kernel, "trace the host's kernel too"),
	FLAG("cyc", cyc, "write CYC packets"),
	FLAG("timeless", timeless, "write no timing packets"),
	FLAG("noretcomp", no_return_compression, "do not compress returns"),
	FLAG("long-tnt", long_tnt, "write long TNT packets"),
	FLAG("per-thread", per_thread, "a buffer for each process"),
	FLAG("snapshot", snapshot, "write overlapping snapshots"),
	FLAG("gaps", gaps, "miss some of the snapshots, and say that trace was lost"),
	FLAG("tsx", tsx, "add transactions"),
	FLAG("poke", poke, "patch the kernel in each system call; for one CPU"),
	NUMBER("vms", vms, "run the commands in each of so many guests"),
	NUMBER("vcpus", vcpus, "of each guest; at most as many as it has processes"),
	{ "scale", 0, 0, G_OPTION_ARG_DOUBLE, &s.scale, "of the guests' TSC", "RATIO" },
	{ "thread-names", 0, 0, G_OPTION_ARG_STRING, &s.thread_names, "of all vCPU threads",
	  "NAME" },
	FLAG("start-in-guest", start_in_guest, "drop all before the guest runs"),
	FLAG("guest-code", guest_code, "map the first command into the VMM too"),
	FLAG("sideband", sideband, "describe the guests as 'record --pt' does"),
	{ "omit", 0, 0, G_OPTION_ARG_STRING, &s.omit,
	  "from a guest's recording: clock, switches, cpu, kernel, build-ids or identifier",
	  "WHAT" },
	FLAG("host-samples", host_samples, "sample the guest at each exit, as 'perf kvm' does"),
	FLAG("no-trace", no_trace, "record only the sideband"),
	FLAG("no-truth", no_truth, "for long traces"),
	FLAG("stacks", stacks, "write DIR/stacks: each instruction's call chain"),
	{},
};

int main(int argc, char **argv)
{
	g_autoptr(GOptionContext) context = g_option_context_new("COMMAND...");
	GPtrArray *executions = g_ptr_array_new();
	GError *error = NULL;

	g_option_context_add_main_entries(context, options, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error) || !s.dir || argc < 2)
		errx(2, "%s", error ? error->message : "see --help");
	for (int i = 1; i < argc; i++)
		g_ptr_array_add(executions,
				s.cache ? execution_record_once(argv[i], s.steps, s.cache) :
					  execution_record(argv[i], s.steps));
	if (s.per_thread)
		s.cpus = executions->len * s.copies;
	world_run(&s, executions);
	return 0;
}
