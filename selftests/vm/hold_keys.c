// SPDX-License-Identifier: GPL-2.0
/*
 * The first VM and the first perf event each patch the scheduler's code, and the last patches it
 * back. QEMU 7.2 can leave another emulated CPU with a stale breakpoint from that, and the host
 * then dies of "int3". So this keeps one of each for good, from before a second CPU is started.
 */
#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .size = sizeof(attr) };
	int vm = ioctl(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, 0),
	    vcpu = ioctl(vm, KVM_CREATE_VCPU, 0), pair[2];
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(sizeof(int))];
	} control = { .header = { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	/* In a socket's queue the VM lives on, where no search for VMs finds it. */
	memcpy(CMSG_DATA(&control.header), &vcpu, sizeof(vcpu));
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) || sendmsg(pair[0], &message, 0) ||
	    close(vm) || close(vcpu))
		return 1;
	if (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		return 1;
	return fork() ? 0 : pause();
}
