/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A forked child that answers questions, for libraries that were not written for hostile input.
 * Whether it crashes, spins or grows, the caller loses one answer and a bounded time.
 */
#ifndef BASE_JAIL_H
#define BASE_JAIL_H

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Zeroed means not running. */
struct jail {
	pid_t pid;
	int socket;
};

#define JAIL_QUESTION_MAX 8192
#define JAIL_ANSWER_MAX (4 << 20)

/* Runs in the child, on its copy of the caller's memory. @question is aligned for any type. */
typedef void jail_answer_fn(void *ctx, const void *question, GByteArray *answer);

/* The child keeps only the @count descriptors in @fds. Returns 0 or -errno. */
int jail_start(struct jail *jail, jail_answer_fn *answer, void *ctx, const int *fds, size_t count);

/* The answer, which may lie. NULL if none came in time: the child is then gone. */
GByteArray *jail_ask(struct jail *jail, const void *question, uint32_t len, int timeout_ms);

void jail_release(struct jail *jail);

#endif
