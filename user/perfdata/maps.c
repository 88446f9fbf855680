// SPDX-License-Identifier: GPL-2.0
/* A treap. Its priorities are a keyed hash, so no file can make it deep. */
#include "perfdata/maps.h"

#include <glib.h>

#include "base/intern.h"

struct perf_maps *perf_maps_ref(struct perf_maps *maps)
{
	if (maps)
		maps->refs++;
	return maps;
}

void perf_maps_unref(struct perf_maps *maps)
{
	if (!maps || --maps->refs)
		return;
	perf_maps_unref(maps->left);
	perf_maps_unref(maps->right);
	g_free(maps);
}

static struct perf_maps *node_new(const struct perf_map *map)
{
	struct perf_maps *node = g_new(struct perf_maps, 1);

	*node = (struct perf_maps){ *map, .refs = 1,
				    .priority = hash_bytes(&map->start, sizeof(map->start)) };
	return node;
}

/* A node like @node that nobody else refers to. */
static struct perf_maps *own(struct perf_maps *node)
{
	struct perf_maps *copy;

	if (node->refs == 1)
		return node;
	node->refs--;
	copy = g_memdup2(node, sizeof(*node));
	copy->refs = 1;
	perf_maps_ref(copy->left);
	perf_maps_ref(copy->right);
	return copy;
}

static struct perf_maps *join(struct perf_maps *low, struct perf_maps *high)
{
	if (!low || !high)
		return low ?: high;
	if (low->priority > high->priority) {
		low = own(low);
		low->right = join(low->right, high);
		return low;
	}
	high = own(high);
	high->left = join(low, high->left);
	return high;
}

/* A mapping that straddles @addr is cut, and its upper part is left in @rest. */
static void split(struct perf_maps *node, uint64_t addr, struct perf_maps **low,
		  struct perf_maps **high, struct perf_map *rest)
{
	*low = *high = NULL;
	if (!node)
		return;
	node = own(node);
	if (node->map.start >= addr) {
		split(node->left, addr, low, &node->left, rest);
		*high = node;
		return;
	}
	if (node->map.end > addr) {
		*rest = node->map;
		rest->start = node->map.end = addr;
	}
	split(node->right, addr, &node->right, high, rest);
	*low = node;
}

static struct perf_maps *cut_off_high(struct perf_maps **maps, uint64_t addr)
{
	struct perf_map rest = {};
	struct perf_maps *high;

	split(*maps, addr, maps, &high, &rest);
	return rest.end ? join(node_new(&rest), high) : high;
}

struct perf_maps *perf_maps_add(struct perf_maps *maps, const struct perf_map *map, uint64_t serial)
{
	struct perf_maps *high = cut_off_high(&maps, map->end);

	perf_maps_unref(cut_off_high(&maps, map->start));
	maps = own(join(join(maps, node_new(map)), high));
	maps->serial = serial;
	return maps;
}

const struct perf_map *perf_maps_find(const struct perf_maps *maps, uint64_t addr)
{
	while (maps && (addr < maps->map.start || addr >= maps->map.end))
		maps = addr < maps->map.start ? maps->left : maps->right;
	return maps ? &maps->map : NULL;
}
