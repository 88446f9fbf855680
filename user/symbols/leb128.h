/* SPDX-License-Identifier: GPL-2.0 */
/* DWARF's integers of variable length. */
#ifndef SYMBOLS_LEB128_H
#define SYMBOLS_LEB128_H

#include "base/cursor.h"

static inline uint64_t cursor_leb128(struct cursor *c, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && byte & 0x40 && shift < 57 ? value | ~0ULL << (shift + 7) :
								value;
	}
	c->overrun = true;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *c)
{
	return cursor_leb128(c, false);
}

/* Unsigned, so that arithmetic on a hostile value wraps. */
static inline uint64_t cursor_sleb(struct cursor *c)
{
	return cursor_leb128(c, true);
}

#endif
