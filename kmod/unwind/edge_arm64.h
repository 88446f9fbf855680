/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNWIND_EDGE_ARM64_H
#define UNWIND_EDGE_ARM64_H

#include "unwind/memory.h"

/*
 * In a leaf, and at any function's two edges, the caller is only in x30. Elsewhere x30 is left over
 * from a call that has returned, or is scratch. Says whether the code proves that @link, which is
 * x30 without its signature, is the return address of the function at @pc.
 */
bool guestcc_arm64_returns_to_link(struct unwind_memory *memory, u64 pc, u64 link);

#endif
