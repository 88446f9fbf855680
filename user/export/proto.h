/* SPDX-License-Identifier: GPL-2.0 */
/* Appends the fields of a protocol buffer to an array, so that no message is built twice. */
#ifndef EXPORT_PROTO_H
#define EXPORT_PROTO_H

#include <glib.h>

#include "base/varint.h"

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

/* An element of a packed field. */
static inline void proto_varint(GByteArray *to, uint64_t value)
{
	uint8_t bytes[VARINT_MAX];

	g_byte_array_append(to, bytes, varint_put(bytes, value) - bytes);
}

static inline void proto_number(GByteArray *to, unsigned int field, uint64_t value)
{
	uint8_t bytes[2 * VARINT_MAX];

	g_byte_array_append(to, bytes,
			    varint_put(varint_put(bytes, field << 3 | WIRE_VARINT), value) - bytes);
}

/* Starts a message, a string or a packed field; give the result to proto_close() at its end. */
static inline unsigned int proto_open(GByteArray *to, unsigned int field)
{
	uint8_t bytes[VARINT_MAX + 1] = {};

	/* One byte is left for the length, which is enough as a rule. */
	return g_byte_array_append(to, bytes,
				   varint_put(bytes, field << 3 | WIRE_BYTES) + 1 - bytes)
		->len;
}

static inline void proto_close(GByteArray *to, unsigned int start)
{
	unsigned int len = to->len - start;
	uint8_t bytes[VARINT_MAX];
	size_t size = varint_put(bytes, len) - bytes;

	if (size > 1) {
		g_byte_array_set_size(to, to->len + size - 1);
		memmove(to->data + start + size - 1, to->data + start, len);
	}
	memcpy(to->data + start - 1, bytes, size);
}

static inline void proto_string(GByteArray *to, unsigned int field, const char *text,
				const char *suffix)
{
	unsigned int start = proto_open(to, field);

	g_byte_array_append(to, (const uint8_t *)text, strlen(text));
	g_byte_array_append(to, (const uint8_t *)suffix, strlen(suffix));
	proto_close(to, start);
}

#endif
