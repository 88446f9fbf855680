// SPDX-License-Identifier: GPL-2.0
/* Prints two pids. After SIGUSR1 to the first, they yield to each other and to nobody else. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static int ping(void)
{
	return sched_yield() + 1;
}

static int pong(void)
{
	return sched_yield() + 2;
}

int main(void)
{
	const struct sched_param urgent = { 1 };
	sigset_t go;
	pid_t child;

	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	child = fork();
	prctl(PR_SET_NAME, child ? "pinger" : "ponger");
	if (child)
		dprintf(STDOUT_FILENO, "%d %d\n", getpid(), child);
	sigwaitinfo(&go, NULL);
	if (sched_setscheduler(0, SCHED_FIFO, &urgent) ||
	    sched_setscheduler(child, SCHED_FIFO, &urgent))
		return 1;
	if (child)
		kill(child, SIGUSR1);
	while (child ? ping() : pong())
		;
	return 1;
}
