/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The memory that a session shares with its collector, and the samples in it. */
#ifndef _UAPI_GUESTCC_RING_H
#define _UAPI_GUESTCC_RING_H

#include <uapi/guestcc_chain.h>
#include <uapi/guestcc_paging.h>

/*
 * What the collector has learnt of a guest task: its user stack need not be copied beyond @top,
 * if that is not 0. The hint for a task is hints[key % GUESTCC_HINTS]. A sample that reaches the
 * user code of a task without one wakes the collector at once, while the task is likely to live.
 */
struct guestcc_hint {
	__u64 key;
	__u64 top;
};

#define GUESTCC_HINTS 4096

/* Mapped at offset 0, and written only by the collector. The module trusts none of it. */
struct guestcc_control {
	struct guestcc_hint hints[GUESTCC_HINTS];
	struct {
		__u64 tail;
		__u64 padding[7];
	} rings[];
};

/*
 * Mapped read-only. Head and tail count bytes and never wrap. The record at position P starts at
 * data[P % ring_size] and is contiguous: there is room for one that overhangs the ring's end.
 */
struct guestcc_ring {
	__u64 head;
	__u64 padding[7];
	__u8 data[];
};

#define GUESTCC_RECORD_SAMPLE 9 /* PERF_RECORD_SAMPLE */

struct guestcc_header {
	__u32 type;
	__u16 misc; /* PERF_RECORD_MISC_GUEST_KERNEL, _GUEST_USER, _KERNEL or _USER */
	__u16 size; /* a multiple of 8 */
};

struct guestcc_who {
	__s32 pid, tid; /* on the host */
	__u32 vm; /* never 0; differs between VMs that exist together */
	__u32 vcpu;
};

enum guestcc_place {
	GUESTCC_IN_GUEST,
	GUESTCC_IN_EXIT,
	GUESTCC_IN_HALT_POLL,
	GUESTCC_IN_VMM,
};

/* The reason for an exit: which list it is from, and its number there. */
#define GUESTCC_EXIT_SVM (1U << 24)
#define GUESTCC_EXIT_VMX (2U << 24)
#define GUESTCC_EXIT_ARM64 (3U << 24)
#define GUESTCC_EXIT_ARM64_INTERRUPT 0x40 /* the others are the classes of ESR_EL2 */
#define GUESTCC_EXIT_CODE(exit) ((exit)&0xffffff)

#define GUESTCC_TASK_WORDS 12

/* What the plan's recipe read of the guest's current task. */
struct guestcc_task {
	__u64 gva;
	__u64 key; /* a hash of the words; never 0 */
	__u64 words[GUESTCC_TASK_WORDS];
};

/* Where to start learning a guest's kernel. */
struct guestcc_cpu {
	struct guestcc_paging paging;
	__u64 vectors; /* the IDT's base; VBAR_EL1 */
	__u64 anchor; /* leads to the CPU's own data: the GDT's base; TPIDR_EL1 */
	__u64 first_vector[2]; /* the bytes at @vectors, in a sample; zero if unreadable */
};

/*
 * A frame to unwind from, and @len bytes of the stack at @gva. It is the last frame of the chain,
 * or in a sample without a plan the first.
 */
struct guestcc_copy {
	struct guestcc_regs regs;
	__u64 code; /* the bytes at regs.pc, unless the plan knows whose code that is; or zero */
	__u64 gva;
	__u64 len;
	__u8 bytes[];
};

#define GUESTCC_HAS_TASK 1
#define GUESTCC_HAS_CPU 2
#define GUESTCC_HAS_COPY 4

/* After the chains come a guestcc_task, a guestcc_cpu and a guestcc_copy, as @has says. */
struct guestcc_sample {
	struct guestcc_header header;
	__u64 time; /* CLOCK_MONOTONIC */
	struct guestcc_who who;
	__u64 root; /* struct guestcc_paging's */
	__u32 exit; /* 0 if unknown */
	__u32 plan; /* the id of the plan, if its canaries held; else 0 */
	__u16 guest_len, host_len;
	__u8 place; /* enum guestcc_place */
	__u8 end; /* enum guestcc_end, of the guest's chain */
	__u8 has;
	__u8 reserved;
	__u64 chains[]; /* the guest's, then the host's */
};

#endif
