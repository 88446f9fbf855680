// SPDX-License-Identifier: GPL-2.0
/* Spends its time in the vDSO, in a signal handler: main > interrupted > handle > clock_gettime. */
#include <signal.h>
#include <time.h>

static volatile int sink;

static void handle(int signal)
{
	struct timespec now;

	for (int i = 0; i < 100000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

static __attribute__((noipa)) void interrupted(void)
{
	raise(SIGUSR1);
	sink++;
}

int main(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	for (;;)
		interrupted();
}
