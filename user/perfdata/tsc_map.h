/* SPDX-License-Identifier: GPL-2.0 */
/* From a guest's TSC to the host's: by moments at which both are known, or by what the user says. */
#ifndef PERFDATA_TSC_MAP_H
#define PERFDATA_TSC_MAP_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct tsc_pair {
	uint64_t guest, host;
};

/* Zeroed means unknown. */
struct tsc_map {
	GArray *pairs; /* struct tsc_pair, by the guest's time once sorted */
	uint64_t offset; /* without pairs: guest = host * scale + offset */
	double scale;
};

static inline bool tsc_map_is_known(const struct tsc_map *map)
{
	return map->pairs || map->scale;
}

void tsc_map_add(struct tsc_map *map, uint64_t guest, uint64_t host);
void tsc_map_sort(struct tsc_map *map);
/* Of a known map. Between pairs it interpolates, which also undoes scaling. */
uint64_t tsc_map_to_host(const struct tsc_map *map, uint64_t guest);
/* The guest's ticks per tick of the host. */
double tsc_map_scale(const struct tsc_map *map);
void tsc_map_release(struct tsc_map *map);

#endif
