/* SPDX-License-Identifier: GPL-2.0 */
/* An address space that is read through a movable window, so that a word costs no call. */
#ifndef UNWIND_MEMORY_H
#define UNWIND_MEMORY_H

#include <uapi/guestcc_unwind.h>

#include "unwind/env.h"

struct unwind_memory {
	u64 start, len; /* the window */
	const u8 __user *bytes;
	/* Moves the window over @addr. Returns 0, or the enum guestcc_end that says why not. */
	int (*move)(struct unwind_memory *memory, u64 addr);
	u64 word; /* what guestcc_memory_read_slow() has read */
};

int guestcc_memory_read_slow(struct unwind_memory *memory, u64 addr, unsigned int size);

/* Reads a word of @size bytes, 4 or 8. Returns 0 or an enum guestcc_end. */
static __always_inline int guestcc_memory_read(struct unwind_memory *memory, u64 addr,
					       unsigned int size, u64 *value)
{
	u64 off = addr - memory->start;
	u32 half;

	/* The call is given no address, so that the caller's word can stay in a register. */
	if (__builtin_expect(off >= memory->len || off + size > memory->len, 0)) {
		int end = guestcc_memory_read_slow(memory, addr, size);

		*value = memory->word;
		return end;
	}
	if (size == 8)
		return unwind_load64(memory->bytes + off, value) ? 0 : GUESTCC_END_NOT_RAM;
	if (!unwind_load32(memory->bytes + off, &half))
		return GUESTCC_END_NOT_RAM;
	*value = half;
	return 0;
}

#endif
