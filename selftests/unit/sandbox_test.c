// SPDX-License-Identifier: GPL-2.0
/* What a guest could do with the collector's worker, had it taken that over. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>

#include "base/scoped.h"
#include "collect/sandbox.h"
#include "collect/supervisor.h"

#define EXPECT_FORBIDDEN(call)                             \
	do {                                               \
		errno = 0;                                 \
		EXPECT_TRUE((call) < 0 && errno == EPERM); \
	} while (0)

TEST(the_worker_can_open_run_and_reach_nothing)
{
	SCOPED_FD before = open("/etc/passwd", O_RDONLY);
	SCOPED_FD root = open("/", O_PATH);
	pid_t parent = getppid();
	struct error err;
	char byte;

	ASSERT_EQ(0, sandbox_enter(&err));
	EXPECT_EQ(1, read(before, &byte, 1));
	EXPECT_FORBIDDEN(open("/etc/passwd", O_RDONLY));
	EXPECT_FORBIDDEN(openat(root, "etc/passwd", O_RDONLY));
	EXPECT_FORBIDDEN(creat("/tmp/guestcc-sandbox", 0600));
	EXPECT_FORBIDDEN(execl("/bin/false", "false", NULL));
	EXPECT_FORBIDDEN(socket(AF_UNIX, SOCK_STREAM, 0));
	EXPECT_FORBIDDEN(ptrace(PTRACE_PEEKDATA, parent, NULL, NULL));
	EXPECT_FORBIDDEN(ioctl(before, TIOCSTI, "x"));
	EXPECT_NE(0, geteuid());
}

/* Returns the descriptor, or the error, with which a supervisor of @sampled answers. */
static int ask(pid_t sampled, const struct request *request)
{
	g_autoptr(GArray) targets = g_array_new(false, false, sizeof(struct target));
	SCOPED(host_files) files = {};
	struct supervisor supervisor = { .client = &(struct collect_client){},
					 .files = &files,
					 .targets = targets };
	struct reply reply;
	int pair[2], fd = -1;

	host_files_init(&files, &(struct host_options){});
	g_array_append_vals(targets, &(struct target){ sampled }, 1);
	socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair);
	supervisor.requests = pair[0];
	if (!channel_send(pair[1], request, sizeof(*request), -1) || !broker_serve(&supervisor) ||
	    !channel_receive(pair[1], &reply, sizeof(reply), &fd))
		abort();
	return fd >= 0 ? fd : reply.ret;
}

TEST(the_supervisor_opens_no_file_of_the_workers_choosing)
{
	EXPECT_LE(0, ask(getpid(), &(struct request){ REQUEST_MAPS, getpid() }));
	EXPECT_EQ(-ESRCH, ask(getpid(), &(struct request){ REQUEST_MAPS, getppid() }));
	EXPECT_EQ(-ESRCH, ask(getpid(), &(struct request){ REQUEST_VMM, getppid() }));
	for (uint32_t kind = OPEN_DISK; kind <= OPEN_DEBUGINFOD + 1; kind++)
		EXPECT_GT(0, ask(getpid(),
				 &(struct request){ REQUEST_FILE,
						    .open = { kind, .path = "/etc/passwd" } }));
}

TEST_HARNESS_MAIN
