/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What the unwinder starts from, and the chain that it makes. */
#ifndef _UAPI_GUESTCC_CHAIN_H
#define _UAPI_GUESTCC_CHAIN_H

#include <uapi/guestcc_unwind.h>

enum guestcc_isa {
	GUESTCC_ISA_X86_64,
	GUESTCC_ISA_I386,
	GUESTCC_ISA_I8086, /* 16-bit code or stack, where calls may be near or far: not unwound */
	GUESTCC_ISA_A64,
	GUESTCC_ISA_A32,
	GUESTCC_ISA_T32,
	GUESTCC_ISA_COUNT
};

#define GUESTCC_REGS_USER 1 /* user mode, else the kernel's */
#define GUESTCC_REGS_RETURN 2 /* pc is a return address */

/* No rule needs an arm64 kernel's x0 to x2, so they give way to what an exception leaves behind. */
#define GUESTCC_A64_ELR 0
#define GUESTCC_A64_SPSR 1
#define GUESTCC_A64_SP_EL0 2

struct guestcc_regs {
	__u64 pc; /* a linear address: it includes code_base */
	__u64 pc_masks[2]; /* arm64: where a return address has its signature, by its bit 55 */
	__u32 code_base, stack_base; /* i386: of CS and SS */
	__u32 known; /* a bit for each of r[]; a stack pointer that lacks it is a lower bound */
	__u16 isa; /* enum guestcc_isa */
	__u16 flags;
	__u64 r[GUESTCC_REGS];
};

/*
 * A chain lists addresses, innermost first. Values from GUESTCC_MARK_MIN up are marks, with perf's
 * numbers. The address after a mark is exact, so a mark also follows each interrupt or signal;
 * all others are return addresses.
 */
#define GUESTCC_MARK_HOST_KERNEL ((__u64)-128) /* PERF_CONTEXT_KERNEL */
#define GUESTCC_MARK_HOST_USER ((__u64)-512) /* PERF_CONTEXT_USER */
#define GUESTCC_MARK_GUEST_KERNEL ((__u64)-2176) /* PERF_CONTEXT_GUEST_KERNEL */
#define GUESTCC_MARK_GUEST_USER ((__u64)-2560) /* PERF_CONTEXT_GUEST_USER */
#define GUESTCC_MARK_MIN ((__u64)-4095) /* PERF_CONTEXT_MAX */

#define GUESTCC_MAX_FRAMES 1024
#define GUESTCC_MAX_SWITCHES 8 /* interrupts, signals and other changes of stack in one chain */
#define GUESTCC_CHAIN_WORDS(frames) ((frames) + GUESTCC_MAX_SWITCHES + 1)

#endif
