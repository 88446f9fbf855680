// SPDX-License-Identifier: GPL-2.0
#include "guest/arch.h"

#include "guest/arm64.h"
#include "guest/x86.h"

const struct guest_arch *guest_arch_for(const struct guestcc_paging *paging)
{
	switch (paging->mode) {
	case GUESTCC_PAGING_X86_32 ... GUESTCC_PAGING_X86_PAE:
		return &guest_arch_i386;
	case GUESTCC_PAGING_X86_4LEVEL ... GUESTCC_PAGING_X86_5LEVEL:
		return &guest_arch_x86_64;
	case GUESTCC_PAGING_ARM64:
		return &guest_arch_arm64;
	default:
		return NULL;
	}
}
