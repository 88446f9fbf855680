/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set of equal-sized keys, numbered from 1 in the order of their first arrival. Id 0 is the
 * all-zero key, which every set holds. Keys compare as bytes, so they must have no padding.
 */
#ifndef BASE_INTERN_H
#define BASE_INTERN_H

#include <stddef.h>
#include <stdint.h>

struct intern_slot {
	uint32_t hash, id;
};

struct intern {
	uint8_t *keys;
	struct intern_slot *slots;
	uint32_t last; /* the highest id */
	uint32_t mask; /* slots - 1 */
};

/* @size is a multiple of 8, at most INTERN_KEY_MAX, and the same in every call on one set. */
#define INTERN_KEY_MAX 64

uint32_t intern_add(struct intern *set, const void *key, size_t size);
size_t intern_bytes(const struct intern *set, size_t size);
void intern_release(struct intern *set);

extern const uint64_t intern_zero_key[INTERN_KEY_MAX / 8];

/* Valid until the next intern_add(). */
static inline const void *intern_key(const struct intern *set, uint32_t id, size_t size)
{
	return id ? set->keys + (size_t)(id - 1) * size : (const void *)intern_zero_key;
}

/* Keyed at random for each process, so that a guest or a file cannot aim for collisions. */
uint64_t hash_bytes(const void *data, size_t len);

#endif
