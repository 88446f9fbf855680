// SPDX-License-Identifier: GPL-2.0
/* Starts a VMM that is sampled from its first instruction. */
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/scoped.h"
#include "collect/supervisor.h"

/* If the supervisor fails or dies first, the gate closes without a byte and nothing is run. */
__attribute__((noreturn)) static void run_command(struct supervisor *supervisor, int gate)
{
	int failure;
	char go;

	sigprocmask(SIG_SETMASK, &supervisor->old_signals, NULL);
	if (read_full(gate, &go, 1) == 1) {
		execvp(supervisor->options->command[0], supervisor->options->command);
		failure = errno;
		write_full(gate, &failure, sizeof(failure));
	}
	_exit(127);
}

int launch_prepare(struct supervisor *supervisor, struct error *err)
{
	g_autofree char *program = g_find_program_in_path(supervisor->options->command[0]);
	int gate[2];

	if (!program)
		return fail(err, ENOENT, "there is no program %s to run",
			    supervisor->options->command[0]);
	/* A VMM that makes itself a daemon then stays our child, and we see it end. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail_errno(err, "cannot start %s", program);
	supervisor->launched = fork();
	if (!supervisor->launched) {
		close(gate[0]);
		run_command(supervisor, gate[1]);
	}
	supervisor->launch_gate = gate[0];
	close(gate[1]);
	return supervisor->launched < 0 ? fail_errno(err, "cannot start %s", program) : 0;
}

int launch_release(struct supervisor *supervisor, struct error *err)
{
	SCOPED_FD gate = supervisor->launch_gate;
	int failure = 0;

	supervisor->launch_gate = -1;
	if (send(gate, "", 1, MSG_NOSIGNAL) == 1 && !read_full(gate, &failure, sizeof(failure)))
		return 0;
	errno = failure ?: errno;
	return fail_errno(err, "cannot run %s", supervisor->options->command[0]);
}
