/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The live source. collect() splits in two: a supervisor, which keeps the caller's privileges and
 * only attaches and opens files, and a worker, which has none, can open nothing, and parses all
 * that comes from a guest. The client's sink runs in the worker.
 */
#ifndef COLLECT_COLLECT_H
#define COLLECT_COLLECT_H

#include "collect/find.h"
#include "guest/kallsyms.h"
#include "symbols/names.h"

enum call_graph {
	CALL_GRAPH_AUTO, /* by unwind tables, from copies of user stacks */
	CALL_GRAPH_FP, /* no copies: user code is followed by frame pointer */
	CALL_GRAPH_NONE,
};

struct collect_options {
	/* What to sample: one of these three. */
	GArray *pids; /* of unsigned int; or NULL */
	bool all;
	char **command; /* a VMM to start; or NULL */

	const char *event;
	unsigned int hz, max_stack;
	enum call_graph call_graph;
	bool kernel_only;
	uint64_t duration_ns; /* 0: until a signal, or the last VM's end */
	const struct name_options *names; /* may be NULL */
	const struct notices *notices;
};

#define COLLECT_DEFAULTS .event = "cpu-clock", .hz = 997, .max_stack = 127

struct collect_totals {
	uint64_t elapsed_ns;
	uint64_t samples[ACTIVITY_COUNT];
	uint64_t lost;
	uint64_t over_budget; /* samples cut short because unwinding took too much of a CPU */
	uint64_t run_ns; /* of all vCPUs */
	unsigned int vms, vcpus;
};

#define COLLECT_FORGET 2 /* empty the profile now, after telling the sink */

struct collected_vm;
struct guestcc_sample;

/* A callback that fails ends the collection. All but @start and @sink may be NULL. */
struct collect_client {
	/* Before the split, with privileges, once the first VMs are attached: open files here. */
	int (*start)(struct collect_client *client, struct profile *profile, struct error *err);
	/* In the supervisor, when the worker calls collect_ask(). Returns a descriptor or -errno. */
	int (*serve)(struct collect_client *client, uint32_t question, struct error *err);
	/* In the supervisor, once the worker has gone. @ret is what collect() is about to return. */
	int (*stop)(struct collect_client *client, int ret, struct error *err);

	/* The rest is for the worker, where only descriptors that are already open can be used. */
	struct sink *sink;
	/* About ten times a second. Returns 0, 1 to end the collection, COLLECT_FORGET or -errno. */
	int (*progress)(struct collect_client *client, const struct collect_totals *totals,
			struct error *err);
	/* Each sample as the module gave it, after the sink has had it. */
	void (*sampled)(struct collect_client *client, struct collected_vm *vm,
			const struct guestcc_sample *raw);
	/* When a guest's kernel has been learnt, again after a reboot. */
	void (*learnt)(struct collect_client *client, struct collected_vm *vm);
	/* Last for each VM. If it still runs, its memory can still be read. */
	void (*leaving)(struct collect_client *client, struct collected_vm *vm);
	/* At the end, for each vCPU that sleeps: where, if the host can tell, else with no stack. */
	void (*asleep)(struct collect_client *client, const struct sample *where);
	const struct symbol_sink *symbols; /* hears of every kernel symbol that is read */
	/* Last, also after a failure, which @ret then is. Its result is collect()'s. */
	int (*finish)(struct collect_client *client, const struct collect_totals *totals, int ret,
		      struct error *err);

	int supervisor; /* set by collect(); -1 where there is no split */
};

/* -ENODEV says that the module is not loaded. */
int collect(const struct collect_options *options, struct collect_client *client,
	    struct error *err);

/* In the worker: has the supervisor call @client->serve, and returns its descriptor or -errno. */
int collect_ask(struct collect_client *client, uint32_t question, struct error *err);

#endif
