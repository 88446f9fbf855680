/* SPDX-License-Identifier: GPL-2.0 */
/* The options of the commands that sample: which VMs, and how. */
#ifndef CLI_TARGETS_H
#define CLI_TARGETS_H

#include <uapi/guestcc.h>

#include "cli/options.h"
#include "collect/collect.h"

struct targets {
	GArray *pids;
	GPtrArray *names;
	bool all;
};

int opt_set_call_graph(const struct opt *opt, const char *arg, struct error *err);

/* clang-format off */
#define OPTS_TARGETS(t) \
	OPT_UINTS('p', "pid", &(t)->pids, 1, INT_MAX, "PID[,PID]", "the VM that this VMM runs"), \
	OPT_STRINGS(0, "vm", &(t)->names, "NAME", "the VM of this name, in QEMU or libvirt"), \
	OPT_FLAG('a', "all", &(t)->all, "every VM, those that start later too")

/* Fills a struct collect_options. */
#define OPTS_SAMPLING(o) \
	OPT_UINT('F', "freq", &(o)->hz, 1, GUESTCC_MAX_HZ, "HZ", "samples a second on each vCPU (997)"), \
	OPT_STRING('e', "event", &(o)->event, "EVENT", "what to sample on (cpu-clock)"), \
	OPT_CALL(0, "call-graph", opt_set_call_graph, &(o)->call_graph, "auto|fp|none", \
		 "how user stacks are found (auto)"), \
	OPT_UINT(0, "max-stack", &(o)->max_stack, 1, GUESTCC_MAX_FRAMES, "N", "frames in a stack (127)"), \
	OPT_FLAG(0, "kernel-only", &(o)->kernel_only, "read nothing of the guest's user space")
/* clang-format on */

/*
 * Sets what @options is to sample, which then borrows from @targets. @command is the operands,
 * ended by NULL. Exits unless exactly one kind of target is given.
 */
int targets_choose(struct targets *targets, const struct command *cmd, char **command,
		   struct collect_options *options, struct error *err);
void targets_release(struct targets *targets);

#endif
