/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* What it takes to translate a guest's virtual addresses. */
#ifndef _UAPI_GUESTCC_PAGING_H
#define _UAPI_GUESTCC_PAGING_H

#include <linux/types.h>

/* Guest memory is handled in pieces of this size, whatever the guest's and the host's pages are. */
#define GUESTCC_PAGE_SIZE 4096ULL

enum guestcc_paging_mode {
	GUESTCC_PAGING_NONE,
	GUESTCC_PAGING_X86_32,
	GUESTCC_PAGING_X86_32_PSE,
	GUESTCC_PAGING_X86_PAE,
	GUESTCC_PAGING_X86_4LEVEL,
	GUESTCC_PAGING_X86_5LEVEL,
	GUESTCC_PAGING_ARM64,
	GUESTCC_PAGING_ARM32,
	GUESTCC_PAGING_COUNT
};

struct guestcc_paging {
	__u64 root; /* CR3; TTBR0_EL1 */
	__u64 high_root; /* TTBR1_EL1 */
	__u64 control; /* TCR_EL1 */
	__u32 mode; /* enum guestcc_paging_mode */
	__u32 reserved;
};

#endif
