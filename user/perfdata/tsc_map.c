// SPDX-License-Identifier: GPL-2.0
#include "perfdata/tsc_map.h"

#include <math.h>

#include "perfdata/timeline.h"

static struct tsc_pair *pair_at(const struct tsc_map *map, unsigned int index)
{
	return &g_array_index(map->pairs, struct tsc_pair, index);
}

static bool same_offset(const struct tsc_pair *a, const struct tsc_pair *b)
{
	return a->guest - a->host == b->guest - b->host;
}

/* Of a run of pairs with one offset, the first and the last are enough. */
void tsc_map_add(struct tsc_map *map, uint64_t guest, uint64_t host)
{
	struct tsc_pair pair = { guest, host };
	unsigned int count = map->pairs ? map->pairs->len : 0;

	if (!count)
		map->pairs = g_array_new(false, false, sizeof(pair));
	if (count > 1 && guest > pair_at(map, count - 1)->guest &&
	    same_offset(&pair, pair_at(map, count - 1)) &&
	    same_offset(&pair, pair_at(map, count - 2)))
		*pair_at(map, count - 1) = pair;
	else
		g_array_append_val(map->pairs, pair);
}

static int compare_pairs(const void *a, const void *b)
{
	const struct tsc_pair *x = a, *y = b;

	return (x->guest > y->guest) - (x->guest < y->guest);
}

void tsc_map_sort(struct tsc_map *map)
{
	if (map->pairs)
		g_array_sort(map->pairs, compare_pairs);
}

static double scale_between(const struct tsc_pair *a, const struct tsc_pair *b)
{
	return a->guest < b->guest && a->host < b->host ?
		       (double)(b->guest - a->guest) / (b->host - a->host) :
		       1;
}

/* An offset that was changed is no scale: around the change, neighbours agree. */
double tsc_map_scale(const struct tsc_map *map)
{
	unsigned int last;

	if (!map->pairs)
		return map->scale;
	last = map->pairs->len - 1;
	if (!last || same_offset(pair_at(map, 0), pair_at(map, 1)) ||
	    same_offset(pair_at(map, last - 1), pair_at(map, last)))
		return 1;
	return scale_between(pair_at(map, 0), pair_at(map, last));
}

static int64_t unscale(int64_t ticks, double scale)
{
	return scale == 1 ? ticks : llrintl(ticks / (long double)scale);
}

uint64_t tsc_map_to_host(const struct tsc_map *map, uint64_t guest)
{
	unsigned int before = timeline_count(map->pairs, guest);
	const struct tsc_pair *from;

	if (!map->pairs)
		return unscale(guest - map->offset, map->scale);
	from = pair_at(map, before ? before - 1 : 0);
	return from->host + unscale(guest - from->guest, before && before < map->pairs->len ?
								 scale_between(from, from + 1) :
								 tsc_map_scale(map));
}

void tsc_map_release(struct tsc_map *map)
{
	g_clear_pointer(&map->pairs, g_array_unref);
}
