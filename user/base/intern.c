// SPDX-License-Identifier: GPL-2.0
#include "base/intern.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

const uint64_t intern_zero_key[INTERN_KEY_MAX / 8];

static uint64_t hash_seed;

__attribute__((constructor)) static void hash_pick_seed(void)
{
	hash_seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), 16);
}

uint64_t hash_bytes(const void *data, size_t len)
{
	return XXH3_64bits_withSeed(data, len, hash_seed);
}

/* Doubles the slots. There is room for half as many keys, which keeps probes short. */
static void intern_grow(struct intern *set, size_t size)
{
	uint32_t mask = set->slots ? set->mask * 2 + 1 : 63;
	struct intern_slot *slots = g_new0(struct intern_slot, (size_t)mask + 1);

	for (size_t i = 0; set->slots && i <= set->mask; i++) {
		uint32_t at = set->slots[i].hash & mask;

		if (!set->slots[i].id)
			continue;
		while (slots[at].id)
			at = (at + 1) & mask;
		slots[at] = set->slots[i];
	}
	g_free(set->slots);
	set->slots = slots;
	set->mask = mask;
	set->keys = g_realloc_n(set->keys, mask / 2, size);
}

static inline bool keys_equal(const void *a, const void *b, size_t size)
{
	for (size_t off = 0; off < size; off += 8)
		if (memcmp((const uint8_t *)a + off, (const uint8_t *)b + off, 8) != 0)
			return false;
	return true;
}

uint32_t intern_add(struct intern *set, const void *key, size_t size)
{
	uint32_t hash = XXH3_64bits_withSeed(key, size, hash_seed), at;

	if (keys_equal(key, intern_zero_key, size))
		return 0;
	if (set->last >= set->mask / 2)
		intern_grow(set, size);
	for (at = hash & set->mask; set->slots[at].id; at = (at + 1) & set->mask)
		if (set->slots[at].hash == hash &&
		    keys_equal(intern_key(set, set->slots[at].id, size), key, size))
			return set->slots[at].id;
	memcpy(set->keys + (size_t)set->last * size, key, size);
	set->slots[at] = (struct intern_slot){ hash, ++set->last };
	return set->last;
}

size_t intern_bytes(const struct intern *set, size_t size)
{
	return (size_t)set->last * size + (size_t)set->mask * sizeof(*set->slots);
}

void intern_release(struct intern *set)
{
	g_free(set->keys);
	g_free(set->slots);
	*set = (struct intern){};
}
