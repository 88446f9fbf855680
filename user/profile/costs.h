/* SPDX-License-Identifier: GPL-2.0 */
/* What each function of a weighed call tree costs. Every result is a GArray of struct cost. */
#ifndef PROFILE_COSTS_H
#define PROFILE_COSTS_H

#include "profile/calltree.h"

struct cost {
	uint32_t function;
	uint32_t outermost; /* the first of its nodes that are not inside another of them */
	uint64_t self[SIDES], total[SIDES]; /* a recursive function counts once for a sample */
};

/* The functions with any weight. Sorted by self, or by total, highest first. */
GArray *costs_of_functions(struct calltree *tree, bool by_total);

/*
 * Divide a function's total among those that call it, or among those that it calls, with its own
 * share left out. Under recursion, the outermost call and the innermost one count.
 */
GArray *costs_of_callers(const struct calltree *tree, const struct cost *of);
GArray *costs_of_callees(const struct calltree *tree, const struct cost *of);

enum grouping {
	GROUP_PROCESS,
	GROUP_VCPU,
	GROUP_VM,
};

/* The same for processes, vCPUs or VMs, which it adds to @tree as functions. */
GArray *costs_of_groups(struct calltree *tree, const struct tally *tally, enum grouping by);

static inline const struct cost *cost_at(const GArray *costs, unsigned int index)
{
	return &g_array_index(costs, struct cost, index);
}

static inline double percent(double part, double whole)
{
	return whole ? 100 * part / whole : 0;
}

#endif
