/* SPDX-License-Identifier: GPL-2.0 */
/* The share of each CPU that unwinding may take, over all sessions. Context: hard IRQ. */
#ifndef GUESTCC_ALLOWANCE_H
#define GUESTCC_ALLOWANCE_H

#include <linux/types.h>

/* Whether this CPU can afford more than the address for a sample that begins at @now. */
bool guestcc_allowance_check(u64 now);
void guestcc_allowance_charge(u64 began, u32 lookups, u32 frames, u32 bytes);

#endif
