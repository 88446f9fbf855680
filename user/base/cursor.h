/* SPDX-License-Identifier: GPL-2.0 */
/* Bounded reads of little-endian bytes that may lie. */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *data;
	size_t len, off; /* off <= len, so len - off cannot wrap */
	bool overrun; /* sticky: read a record's fields, test this, then use them */
};

static inline size_t cursor_left(const struct cursor *c)
{
	return c->len - c->off;
}

/* Steps over the next @len bytes and returns them, or NULL if they are not all there. */
static inline const void *cursor_take(struct cursor *c, uint64_t len)
{
	c->overrun |= cursor_left(c) < len;
	if (c->overrun)
		return NULL;
	c->off += len;
	return c->data + c->off - len;
}

/* An integer of @size bytes, at most eight; zero after an overrun. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	const void *bytes = cursor_take(c, size);
	uint64_t raw = 0;

	if (bytes)
		memcpy(&raw, bytes, size);
	return le64toh(raw);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

static inline uint16_t cursor_le16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

static inline uint32_t cursor_le32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

static inline uint64_t cursor_le64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

#endif
