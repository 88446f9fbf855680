// SPDX-License-Identifier: GPL-2.0
#include "collect/sandbox.h"

#include <fcntl.h>
#include <glib.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <uapi/guestcc.h>
#include <unistd.h>

/* Belongs to nobody, not even to "nobody", so the worker can signal no one else's processes. */
#define WORKER_ID 65533

#define NEW_NAMESPACES                                                                 \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	 CLONE_NEWPID | CLONE_NEWNET)

static const char *const allowed_calls[] = {
	/* Descriptors that are already open. */
	"read",
	"write",
	"readv",
	"writev",
	"pread64",
	"pwrite64",
	"lseek",
	"fstat",
	"fstatfs",
	"ftruncate",
	"fsync",
	"fdatasync",
	"fadvise64",
	"close",
	"close_range",
	"dup",
	"dup2",
	"dup3",
	"fcntl",
	"poll",
	"ppoll",
	"select",
	"pselect6",
	"sendmsg",
	"recvmsg",
	"sendto",
	"recvfrom",
	"shutdown",
	/* New ones that lead nowhere. */
	"memfd_create",
	"eventfd2",
	"pipe2",
	/* Memory, threads and children. */
	"brk",
	"mmap",
	"munmap",
	"mremap",
	"mprotect",
	"madvise",
	"futex",
	"set_robust_list",
	"rseq",
	"sched_yield",
	"sched_getaffinity",
	"wait4",
	"kill",
	"tgkill",
	"getpid",
	"gettid",
	"exit",
	"exit_group",
	"prlimit64",
	"getrusage",
	/* Time and signals. */
	"clock_gettime",
	"gettimeofday",
	"nanosleep",
	"clock_nanosleep",
	"rt_sigaction",
	"rt_sigprocmask",
	"rt_sigreturn",
	"sigaltstack",
	"restart_syscall",
	"getrandom",
	"uname",
	"sysinfo",
	"getuid",
	"geteuid",
	"getgid",
	"getegid",
};

/* Not TIOCSTI, which would type into the user's shell. */
static const uint32_t allowed_ioctls[] = {
	GUESTCC_STOP,	  GUESTCC_LIST_VCPUS,
	GUESTCC_READ,	  GUESTCC_ADD_TABLE,
	GUESTCC_SET_PLAN, GUESTCC_NAME_HOST,
	TCGETS,		  TCSETS,
	TCSETSW,	  TCSETSF,
	TCFLSH,		  TIOCGWINSZ,
	FIONREAD,	  BLKGETSIZE64,
	BLKSSZGET,
};

static int drop_privileges(struct error *err)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (!geteuid() && (setgroups(0, NULL) || setresgid(WORKER_ID, WORKER_ID, WORKER_ID) ||
			   setresuid(WORKER_ID, WORKER_ID, WORKER_ID)))
		return fail_errno(err, "cannot give up root before reading the guest");
	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0))
		return fail_errno(err, "cannot give up capabilities before reading the guest");
	return 0;
}

static int allow_if(scmp_filter_ctx filter, int call, unsigned int arg, uint64_t mask,
		    uint64_t value)
{
	return seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
				SCMP_CMP(arg, SCMP_CMP_MASKED_EQ, mask, value));
}

static int add_rules(scmp_filter_ctx filter)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < G_N_ELEMENTS(allowed_calls); i++)
		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
				       seccomp_syscall_resolve_name(allowed_calls[i]), 0);
	for (size_t i = 0; !ret && i < G_N_ELEMENTS(allowed_ioctls); i++)
		ret = allow_if(filter, SCMP_SYS(ioctl), 1, UINT32_MAX, allowed_ioctls[i]);
	/* glibc's fstat(). It can be given a path too, which shows that a file is there and no more. */
	ret = ret ?: allow_if(filter, SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH);
	ret = ret ?: allow_if(filter, SCMP_SYS(clone), 0, NEW_NAMESPACES, 0);
	/* A pair of datagram sockets could send to any address. */
	ret = ret ?: allow_if(filter, SCMP_SYS(socketpair), 1, 0xf, SOCK_SEQPACKET);
	ret = ret ?: allow_if(filter, SCMP_SYS(socketpair), 1, 0xf, SOCK_STREAM);
	/* Its flags are out of a filter's sight; told that there is no such call, glibc uses clone(). */
	return ret ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
}

int sandbox_enter(struct error *err)
{
	scmp_filter_ctx filter;
	int ret = drop_privileges(err);

	if (ret)
		return ret;
	filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	ret = filter ? add_rules(filter) ?: seccomp_load(filter) : -ENOMEM;
	seccomp_release(filter);
	return ret ? fail(err, EPERM, "cannot confine the reading of the guest by seccomp: %s",
			  strerror(-ret)) :
		     0;
}
