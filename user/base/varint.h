/* SPDX-License-Identifier: GPL-2.0 */
/* Unsigned LEB128: seven bits a byte, lowest first, with the top bit set in all but the last. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/cursor.h"

#define VARINT_MAX 10

/* Returns the byte after it. */
static inline uint8_t *varint_put(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	return to;
}

static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && c->off < c->len; shift += 7) {
		uint8_t byte = c->data[c->off++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	c->overrun = true;
	return 0;
}

#endif
