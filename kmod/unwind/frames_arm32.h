/* SPDX-License-Identifier: GPL-2.0 */
/*
 * AArch32 has no one frame record. These are told apart for each frame, and a word counts as a
 * return address only if a call comes before it in the guest's code:
 *
 *				frame pointer	caller's at	return address at
 *   AAPCS (clang), Arm		r11		+0		+4
 *   AAPCS (clang), Thumb	r7		+0		+4
 *   GCC, Arm			r11		-4		+0
 *   APCS (-mapcs-frame)	r11		-12		-4
 *
 * In GCC's Thumb code r7 points below the locals, where no walk can follow it.
 */
#ifndef UNWIND_FRAMES_ARM32_H
#define UNWIND_FRAMES_ARM32_H

#include <uapi/guestcc_chain.h>

#include "unwind/memory.h"

/* Turns @regs into the caller's. Returns 0, or the enum guestcc_end that says why not. */
int guestcc_arm32_step(struct unwind_memory *memory, struct guestcc_regs *regs);

#endif
