/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_BUILDID_H
#define BASE_BUILDID_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BUILD_ID_MAX 20

/* Zeroed means unknown. Bytes past @len are zero; a longer id is cut, as the kernel and perf do. */
struct build_id {
	uint8_t bytes[BUILD_ID_MAX];
	uint32_t len;
};

static inline struct build_id build_id_make(const void *bytes, size_t len)
{
	struct build_id id = { .len = len < BUILD_ID_MAX ? len : BUILD_ID_MAX };

	memcpy(id.bytes, bytes, id.len);
	return id;
}

/* An unknown id matches nothing, not even another unknown one. */
static inline bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	return a->len && !memcmp(a, b, sizeof(*a));
}

#endif
