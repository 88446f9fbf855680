/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNWIND_EDGE_X86_H
#define UNWIND_EDGE_X86_H

#include <uapi/guestcc_chain.h>

#include "unwind/memory.h"

/*
 * At a function's two edges the frame pointer is still, or again, its caller's, and following it
 * would leave that caller out. Gives the rule for such a place, going by the instruction at
 * @regs->pc, or NULL anywhere else.
 */
const struct guestcc_rule *guestcc_x86_edge_rule(struct unwind_memory *memory,
						 const struct guestcc_regs *regs);

#endif
