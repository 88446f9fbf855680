/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FILES_BIGENDIAN_H
#define FILES_BIGENDIAN_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* The big-endian integer of @size bytes, at most eight, at @offset in a buffer that holds it. */
static inline uint64_t be_field(const uint8_t *bytes, size_t offset, size_t size)
{
	uint64_t raw = 0;

	memcpy(&raw, bytes + offset, size);
	return be64toh(raw) >> (64 - 8 * size);
}

#endif
