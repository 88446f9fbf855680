// SPDX-License-Identifier: GPL-2.0
/* Passes through each kind of frame that is hard to unwind, between a stop and its exit. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

static __attribute__((noipa)) void touch(char *bytes)
{
	sink += *bytes = 1;
}

/* Alignment and a variable size make the compiler reach its caller's frame through a pointer. */
static __attribute__((noipa)) int realigned(int n, int a, int b, int c, int d, int e, int f)
{
	char aligned[64] __attribute__((aligned(64)));
	char varying[n];

	touch(aligned);
	touch(varying);
	return f + sink;
}

static int compare(const void *a, const void *b)
{
	return realigned(16, 0, 0, 0, 0, 0, *(const char *)a - *(const char *)b);
}

static void handle(int signal)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (signal == SIGUSR1)
		kill(getpid(), SIGUSR2);
}

int main(void)
{
	static char other_stack[65536];
	char text[] = "unwind";

	sigaltstack(&(stack_t){ other_stack, 0, sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_ONSTACK | SA_SIGINFO },
		  NULL);
	raise(SIGSTOP);
	qsort(text, strlen(text), 1, compare);
	kill(getpid(), SIGUSR1);
	_exit(0);
}
