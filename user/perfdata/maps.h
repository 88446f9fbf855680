/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An address space's mappings, as a tree that shares nodes with its earlier states. Keeping a
 * state, or forking it, is one reference; a change copies only the nodes that are shared.
 */
#ifndef PERFDATA_MAPS_H
#define PERFDATA_MAPS_H

#include <stdint.h>

struct perf_map {
	uint64_t start, end;
	uint64_t bias; /* an address less its offset in the file */
	struct perf_dso *dso;
};

/* NULL is the empty tree. */
struct perf_maps {
	struct perf_map map;
	struct perf_maps *left, *right;
	uint32_t refs, priority;
	uint64_t serial; /* at the root: no other state has it */
};

/* Takes over the reference to @maps. @map replaces whatever it overlaps. */
struct perf_maps *perf_maps_add(struct perf_maps *maps, const struct perf_map *map,
				uint64_t serial);
const struct perf_map *perf_maps_find(const struct perf_maps *maps, uint64_t addr);
struct perf_maps *perf_maps_ref(struct perf_maps *maps);
void perf_maps_unref(struct perf_maps *maps);

static inline uint64_t perf_maps_serial(const struct perf_maps *maps)
{
	return maps ? maps->serial : 0;
}

#endif
