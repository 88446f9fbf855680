/* SPDX-License-Identifier: GPL-2.0 */
/* The unprivileged half of collect(): from the module's rings to the client's sink. */
#ifndef COLLECT_WORKER_H
#define COLLECT_WORKER_H

#include "collect/channel.h"
#include "collect/collect.h"
#include "collect/drain.h"
#include "collect/frames.h"

#define NS_PER_SECOND 1000000000ULL

struct worker {
	struct opener opener; /* asks the supervisor */
	const struct collect_options *options;
	struct collect_client *client;
	struct names names;
	struct notices notices; /* to the user, and into the profile */
	enum machine machine;
	int orders, requests;

	struct profile profile;
	struct event event;
	uint32_t event_id; /* in the profile */
	struct frame_caches caches;
	struct binaries *binaries;
	struct host_programs host;
	struct drain drain;
	GPtrArray *vms;
	struct guest_stack *stack;

	struct collect_totals totals;
	uint64_t now, started_at, reported_at;
	uint64_t stop_at; /* later samples are left out, for their time is not counted */
};

/* Before the split: opens what the options name. */
int worker_prepare(struct worker *worker, const struct collect_options *options,
		   struct collect_client *client, struct error *err);
void worker_release(struct worker *worker);

/* In the child: enters the sandbox, collects, sends the result and exits. */
__attribute__((noreturn)) void worker_run(struct worker *worker, int orders, int requests);

/* CLOCK_MONOTONIC, as samples have it. */
uint64_t worker_clock(void);

/* intake.c */
struct collected_vm *worker_find_vm(struct worker *worker, struct session *session,
				    const struct guestcc_who *who);
/* Empties the profile, after telling the sink. */
int worker_forget(struct worker *worker, struct error *err);
/* Passes all samples that wait to the sink. */
int worker_take_samples(struct worker *worker, struct error *err);
/* Learns a guest that is idle; and if @tell, has the client hear where its vCPUs sleep. */
void worker_visit_sleepers(struct worker *worker, struct session *session, bool tell);
int worker_refuse_encrypted(struct worker *worker, struct collected_vm *vm, struct error *err);

#endif
