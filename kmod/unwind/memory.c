// SPDX-License-Identifier: GPL-2.0
#include "unwind/memory.h"

static __always_inline int read_half(struct unwind_memory *memory, u64 addr, u32 *half)
{
	if (addr - memory->start >= memory->len) {
		int end = memory->move(memory, addr);

		if (end)
			return end;
	}
	/* Only a misaligned word can have a half that crosses the window's edge. */
	if (memory->len - (addr - memory->start) < sizeof(*half))
		return GUESTCC_END_BAD_FRAME;
	if (!unwind_load32(memory->bytes + (addr - memory->start), half))
		return GUESTCC_END_NOT_RAM;
	return 0;
}

/* A whole word is loaded at once where it can be, for the guest may be changing it. */
int guestcc_memory_read_slow(struct unwind_memory *memory, u64 addr, unsigned int size, u64 *value)
{
	u32 low = 0, high = 0;
	int end = read_half(memory, addr, &low);

	if (!end && size == 8) {
		u64 off = addr - memory->start;

		if (memory->len - off >= size)
			return unwind_load64(memory->bytes + off, value) ? 0 : GUESTCC_END_NOT_RAM;
		end = read_half(memory, addr + 4, &high);
	}
	*value = (u64)high << 32 | low;
	return end;
}
