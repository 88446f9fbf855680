/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the supervisor and the worker say to each other, each message with at most one descriptor.
 * The supervisor trusts nothing that it receives.
 */
#ifndef COLLECT_CHANNEL_H
#define COLLECT_CHANNEL_H

#include <uapi/guestcc.h>

#include "collect/find.h"
#include "files/opener.h"

/* To the worker, unasked. The end of this socket tells it to finish. */
struct order {
	enum {
		ORDER_SAMPLE, /* with a session's descriptor */
		ORDER_ENDED, /* the process @vmm.pid has gone */
		ORDER_STOP,
	} kind;
	struct vmm vmm;
	struct guestcc_attach attach;
	uint64_t attached_at;
};

/* From the worker, on a socket of their own. Each but the last is answered. */
struct request {
	enum {
		REQUEST_VMM, /* describe @pid, and allow files to be asked for as @open.vm */
		REQUEST_FILE, /* @open */
		REQUEST_MAPS, /* /proc/@pid/maps */
		REQUEST_MAPPED, /* the code that @pid has mapped from @start to @end */
		REQUEST_CLIENT, /* @start is the client's question */
		REQUEST_RESULT, /* @pid is collect()'s result, and @open.path its text */
	} kind;
	int32_t pid;
	uint64_t start, end;
	struct open_request open;
};

struct reply {
	int ret; /* 0 or -errno */
	union {
		struct vmm vmm;
		struct open_reply open;
		struct error error;
	};
};

/* @fd is -1 for none. Both return false at the socket's end, or for a message of another size. */
bool channel_send(int socket, const void *message, size_t size, int fd);
bool channel_receive(int socket, void *message, size_t size, int *fd);

/* Returns the descriptor that comes with the reply, or -errno. */
int channel_ask(int socket, const struct request *request, struct reply *reply);

#endif
