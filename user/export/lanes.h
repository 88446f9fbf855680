/* SPDX-License-Identifier: GPL-2.0 */
/* Ticks in time order along lanes: one for each vCPU, and one for each task that is on none. */
#ifndef EXPORT_LANES_H
#define EXPORT_LANES_H

#include "profile/roster.h"

struct lane {
	char *name; /* within its VM */
	uint32_t vm;
	int32_t vcpu;
	const struct tick *ticks;
	uint32_t count;
};

struct lanes {
	struct roster roster;
	struct lane *all; /* by VM and vCPU */
	uint32_t count;
};

/* Sorts the tally's ticks, which the lanes then point into. */
void lanes_build(struct lanes *lanes, struct tally *tally);
void lanes_release(struct lanes *lanes);

void ticks_sort_by_time(struct tick *ticks, uint32_t count);

#endif
