// SPDX-License-Identifier: GPL-2.0
#include "unwind/memory.h"

static __always_inline int enter_window(struct unwind_memory *memory, u64 addr)
{
	return addr - memory->start < memory->len ? 0 : memory->move(memory, addr);
}

static int read_half(struct unwind_memory *memory, u64 addr, u32 *half)
{
	int end = enter_window(memory, addr);

	if (end)
		return end;
	/* Only a misaligned word can have a half that crosses the window's edge. */
	if (memory->len - (addr - memory->start) < sizeof(*half))
		return GUESTCC_END_BAD_FRAME;
	return unwind_load32(memory->bytes + (addr - memory->start), half) ? 0 :
									     GUESTCC_END_NOT_RAM;
}

static __attribute__((__noinline__)) int read_halves(struct unwind_memory *memory, u64 addr,
						     unsigned int size, u64 *value)
{
	u32 low = 0, high = 0;
	int end = read_half(memory, addr, &low);

	if (!end && size == 8)
		end = read_half(memory, addr + 4, &high);
	*value = (u64)high << 32 | low;
	return end;
}

/* A whole word is loaded at once where it can be, for the guest may be changing it. */
int guestcc_memory_read_slow(struct unwind_memory *memory, u64 addr, unsigned int size)
{
	int end = enter_window(memory, addr);
	u64 *value = &memory->word;

	if (end)
		return end;
	if (size != 8 || memory->len - (addr - memory->start) < size)
		return read_halves(memory, addr, size, value);
	return unwind_load64(memory->bytes + (addr - memory->start), value) ? 0 :
									      GUESTCC_END_NOT_RAM;
}
