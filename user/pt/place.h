/* SPDX-License-Identifier: GPL-2.0 */
/* Who ran on a queue at a time, by the sideband. Any thread may call these. */
#ifndef PT_PLACE_H
#define PT_PLACE_H

#include "perfdata/image.h"
#include "pt/event.h"
#include "pt/trace.h"

struct places {
	struct perf_images *images;
	GHashTable *known;
	GMutex lock;
};

void places_init(struct places *places, struct perf_images *images);
void places_release(struct places *places);
const struct place *places_intern(struct places *places, const struct place *place);

/* The host's thread once @switches of its CPU's switches have happened. These lower @until. */
struct perf_thread places_thread(const struct places *places, const struct trace_queue *queue,
				 unsigned int switches, uint64_t time, uint64_t *until);
const struct place *places_host(struct places *places, const struct trace_queue *queue,
				unsigned int switches, uint64_t time, uint64_t *until);
/* What the vCPU of the thread at @host runs. It is not interned. */
struct place places_enter_guest(struct places *places, const struct place *host, uint64_t cr3,
				uint64_t time, uint64_t *until);

/* The latest time of a record that counts as having happened at @tsc. */
uint64_t places_time(const struct trace_setup *setup, uint64_t tsc);

static inline void place_locate(struct perf_images *images, const struct place *place,
				bool is_kernel, uint64_t addr, struct perf_location *found)
{

	perf_images_locate(images, is_kernel ? place->machine : place->owner, place->thread.maps,
			   is_kernel, addr, found);
}

#endif
