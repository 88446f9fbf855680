/* SPDX-License-Identifier: GPL-2.0 */
/* A session's plan and the tables that it draws on. */
#ifndef GUESTCC_PLAN_H
#define GUESTCC_PLAN_H

#include <linux/xarray.h>

#include "table.h"

struct guestcc_live_plan {
	struct guestcc_plan args;
	u64 serial; /* unlike the collector's id, never used twice; not 0 */
	struct guestcc_code *code[]; /* in order of address */
};

struct guestcc_planner {
	struct guestcc_live_plan __rcu *plan; /* ticks read it, in hard IRQs */
	struct xarray tables; /* by handle */
	size_t bytes;
	u64 serials;
};

/* Context: process, under the session's mutex. */
void guestcc_planner_init(struct guestcc_planner *planner);
void guestcc_planner_destroy(struct guestcc_planner *planner);
long guestcc_planner_add_table(struct guestcc_planner *planner, const struct guestcc_table *args);
long guestcc_planner_set(struct guestcc_planner *planner, const struct guestcc_plan *args);

/* The table that covers @pc, or NULL. Context: any. */
const struct guestcc_code *guestcc_plan_find(const struct guestcc_live_plan *plan, u64 pc);

#endif
