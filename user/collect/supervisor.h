/* SPDX-License-Identifier: GPL-2.0 */
/* The privileged half of collect(). It reads no byte of any guest. */
#ifndef COLLECT_SUPERVISOR_H
#define COLLECT_SUPERVISOR_H

#include <signal.h>

#include "collect/channel.h"
#include "collect/collect.h"
#include "files/host.h"

/* A process that is attached. */
struct target {
	pid_t pid;
	int pidfd;
};

/* An order that waits for room in the socket, and its descriptor or -1. */
struct letter {
	struct order order;
	int fd;
};

struct supervisor {
	const struct collect_options *options;
	struct collect_client *client;
	struct host_files *files;
	GArray *targets; /* struct target */
	GArray *outbox; /* struct letter */
	int device, signals;
	int orders, requests; /* sockets to the worker */
	sigset_t old_signals;
	pid_t worker;
	pid_t launched;
	int launch_gate; /* closing it lets the launched process go on to exec */

	bool has_result;
	int result;
	struct error *err;
};

/* broker.c: answers one request. Returns false once the worker has gone. */
bool broker_serve(struct supervisor *supervisor);

/* launch.c: forks the command, which waits; and lets it go, or fails if it cannot be run. */
int launch_prepare(struct supervisor *supervisor, struct error *err);
int launch_release(struct supervisor *supervisor, struct error *err);

#endif
