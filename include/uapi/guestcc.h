/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * /dev/guestcc. Attaching to a VMM needs privilege and yields a session descriptor, which needs
 * none and reaches only that VMM's guests. Documentation/abi.md tells how the parts fit.
 *
 * Each argument starts with its own size. A shorter one is extended with zeros, and a longer one
 * is refused unless the rest is zero.
 */
#ifndef _UAPI_GUESTCC_H
#define _UAPI_GUESTCC_H

#include <linux/ioctl.h>
#include <uapi/guestcc_plan.h>
#include <uapi/guestcc_ring.h>

#define GUESTCC_ABI_VERSION 1

#define GUESTCC_MAX_HZ 10000
#define GUESTCC_MIN_RING (16U << 10)
#define GUESTCC_MAX_RING (16U << 20)
#define GUESTCC_MAX_COPY (48U << 10)
#define GUESTCC_MAX_READ (1U << 20)
#define GUESTCC_MAX_VCPUS 4096

/* Also sample the processes that @pid starts from now on. */
#define GUESTCC_ATTACH_CHILDREN 1
/* Give no address in guest user code, and read nothing through one. */
#define GUESTCC_ATTACH_KERNEL_ONLY 2
#define GUESTCC_ATTACH_FLAGS 3

struct guestcc_attach {
	__u32 size;
	__u32 version; /* GUESTCC_ABI_VERSION; any other fails with EPROTO */
	__s32 pid; /* in the caller's pid namespace, as are all pids that the session gives */
	__u32 flags;
	__u64 event_config; /* as in struct perf_event_attr */
	__u32 event_type;
	__u32 hz;
	__u32 max_frames; /* 0: the address only */
	__u32 max_copy; /* bytes of guest stack that a sample may carry */
	__u32 ring_size; /* for each CPU; a power of two */

	/* Set by the module. */
	__u32 rings;
	__u64 ring_stride;
	__u64 rings_offset; /* for mmap(); the control area is all that lies below it */
};

#define GUESTCC_VCPU_EXITED 1 /* the thread is gone, and is listed for the last time */
#define GUESTCC_VCPU_ASLEEP 2 /* halted, or never started */
#define GUESTCC_VCPU_ENCRYPTED 4 /* it gives no samples and its memory cannot be read */
#define GUESTCC_VCPU_STATE 8 /* it is asleep, and @regs and @cpu say where */

/* A thread that runs a vCPU. Counts start when the session first sees it. */
struct guestcc_vcpu {
	struct guestcc_who who;
	__u32 flags;
	__u32 reserved;
	__u64 ticks; /* @lost included */
	__u64 lost; /* for want of room in the ring */
	__u64 run_ns, wait_ns;
	__u64 tsc_offset, tsc_ratio; /* x86; the ratio is in the CPU's own fixed-point format */
	struct guestcc_cpu cpu;
	struct guestcc_regs regs;
};

/* Returns how many threads there are. Those beyond @room are not written. */
struct guestcc_list_vcpus {
	__u32 size;
	__u32 room;
	__u64 vcpus; /* struct guestcc_vcpu[room] */
};

/*
 * Reads guest-physical memory. Returns the bytes read, up to the first page that is not resident
 * RAM; no page is faulted in. ESRCH: the VM is gone.
 */
struct guestcc_read {
	__u32 size;
	__u32 vm;
	__u64 gpa;
	__u64 buffer;
	__u64 len;
};

/* Names an address of a host chain as "function+0xOFFSET/0xSIZE [module]". */
struct guestcc_name_host {
	__u32 size;
	__u32 len; /* of the buffer */
	__u64 addr;
	__u64 buffer;
};

#define GUESTCC_IOC(nr) _IO(0xAF, 0xC0 + (nr))

/* On /dev/guestcc. Returns the session's descriptor; sampling lasts until it is closed. */
#define GUESTCC_ATTACH GUESTCC_IOC(0)

/* On a session. */
#define GUESTCC_STOP GUESTCC_IOC(1) /* no argument: ends sampling, and keeps the rest working */
#define GUESTCC_LIST_VCPUS GUESTCC_IOC(2)
#define GUESTCC_READ GUESTCC_IOC(3)
#define GUESTCC_ADD_TABLE GUESTCC_IOC(4) /* struct guestcc_table; returns its handle */
#define GUESTCC_SET_PLAN GUESTCC_IOC(5) /* struct guestcc_plan */
#define GUESTCC_NAME_HOST GUESTCC_IOC(6)

#endif
