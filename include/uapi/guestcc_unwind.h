/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The unwinder's tables and verdicts. The collector makes tables from ORC and .eh_frame; the
 * unwinder, in the module or in the collector, steps by them and knows neither format.
 */
#ifndef _UAPI_GUESTCC_UNWIND_H
#define _UAPI_GUESTCC_UNWIND_H

#include <linux/types.h>

/* Why a stack ended. Recordings store these numbers: only append. */
enum guestcc_end {
	GUESTCC_END_UNKNOWN, /* the source does not say, as in a perf.data */
	GUESTCC_END_ROOT, /* a rule marks the outermost frame */
	GUESTCC_END_NULL, /* a zero frame pointer or return address */
	GUESTCC_END_MAX_STACK,
	GUESTCC_END_NOT_RISING, /* a cycle, or too many changes of stack */
	GUESTCC_END_BAD_FRAME, /* a frame pointer or return address that cannot be one */
	GUESTCC_END_UNMAPPED, /* the guest's page tables do not map the frame */
	GUESTCC_END_NOT_RAM, /* device memory, or a page that is not resident on the host */
	GUESTCC_END_NO_RULE, /* no rule covers the code, and the frame pointer is no guide */
	GUESTCC_END_BUDGET, /* the sample's pages, or the CPU's time for unwinding, ran out */
	GUESTCC_END_COPY, /* the stack copy ended, or the ring had no room for it */
	GUESTCC_END_USER_BOUNDARY, /* whole as far as user code, which was not to be read */
	GUESTCC_END_NOT_ASKED, /* --call-graph none */
	GUESTCC_END_NESTED, /* a guest of the guest: the address only */
	GUESTCC_END_SMM, /* system management mode: the address only */
	GUESTCC_END_NO_STATE, /* the vCPU's registers were out of reach */
	GUESTCC_END_COUNT
};

enum guestcc_rule_kind {
	/* Nothing is known: the frame pointer is followed where the walk allows that. */
	GUESTCC_RULE_NONE,
	/* Known to be beyond unwinding: the stack ends with GUESTCC_END_NO_RULE. */
	GUESTCC_RULE_STOP,
	GUESTCC_RULE_ROOT,
	/* The caller's stack pointer is the CFA, and its address is a return address. */
	GUESTCC_RULE_CALL,
	/* The interrupted address is exact, and its stack pointer is stored at CFA + sp_off. */
	GUESTCC_RULE_SIGNAL,
	/*
	 * As SIGNAL, and the word after the address says which mode was interrupted: CS on x86,
	 * PSTATE on arm64. If the address is still in a register, so is that word, in the next,
	 * and the stack pointer is in the register sp_off.
	 */
	GUESTCC_RULE_TRAP,
	GUESTCC_RULE_KINDS
};

/* How the canonical frame address follows from R, the register cfa_reg. */
enum guestcc_cfa {
	GUESTCC_CFA_REG, /* R + cfa_off */
	GUESTCC_CFA_LOAD, /* *(R + cfa_off) + cfa_add */
	GUESTCC_CFA_PLT, /* R + cfa_off, and one word more where (pc & 15) >= cfa_add */
	GUESTCC_CFA_KINDS
};

/* Where the caller's value of a register is. */
enum guestcc_saved {
	GUESTCC_SAVED_SAME, /* still in the register */
	GUESTCC_SAVED_AT_CFA, /* at CFA + offset */
	GUESTCC_SAVED_AT_FP, /* at this frame's frame pointer + offset */
	GUESTCC_SAVED_AT_SP, /* at this frame's stack pointer + offset */
	GUESTCC_SAVED_LOST,
	GUESTCC_SAVED_KINDS
};

/*
 * Registers have the DWARF numbers of the code that runs. All are known in the innermost frame.
 * Further out only three are: the stack pointer, the frame pointer and "aux".
 *
 *		sp	fp	aux
 *   x86-64	7	6	3 (rbx, the CFA base of the dynamic linker's trampolines)
 *   i386	4	5	3 (ebx)
 *   arm64	31	29	30 (the link register)
 */
#define GUESTCC_REGS 32

struct guestcc_rule {
	__u8 kind; /* enum guestcc_rule_kind */
	__u8 cfa; /* enum guestcc_cfa */
	__u8 cfa_reg;
	__u8 pc; /* enum guestcc_saved; SAME means "in the register pc_off" */
	__u8 fp, aux; /* enum guestcc_saved */
	__s16 cfa_add;
	__s32 cfa_off;
	__s32 pc_off, fp_off, aux_off, sp_off;
	__u32 reserved;
};

/* Rule number @rule holds from the table's base + @start to the next row. Sorted by @start. */
struct guestcc_row {
	__u32 start;
	__u32 rule;
};

#endif
