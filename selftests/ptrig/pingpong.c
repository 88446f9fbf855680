// SPDX-License-Identifier: GPL-2.0
/* Two processes that wake each other through pipes, for ever. Prints their pids. */
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline, noipa))

static int there[2], back[2];

FUNCTION int ping(void)
{
	char ball = 0;

	return write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1;
}

FUNCTION int pong(void)
{
	char ball;

	return read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1;
}

int main(void)
{
	pid_t child;

	if (pipe(there) || pipe(back))
		return 1;
	child = fork();
	prctl(PR_SET_NAME, child ? "pinger" : "ponger");
	if (child)
		dprintf(STDOUT_FILENO, "%d %d\n", getpid(), child);
	while (child ? ping() : pong())
		;
	return 1;
}
