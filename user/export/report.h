/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of "report" and "top", for the tally's chosen event. */
#ifndef EXPORT_REPORT_H
#define EXPORT_REPORT_H

#include <stdio.h>

#include "profile/costs.h"

/* "N samples of EVENT in S s" */
void report_headline(FILE *out, const struct tally *tally);
/* Where each vCPU's time goes, and what stands out. Prints nothing if no vCPU is known. */
void report_vcpus(FILE *out, const struct tally *tally);
/* The reasons for exits, each with the guest function that causes most of its cost. */
void report_exits(FILE *out, const struct calltree *tree, const GArray *functions);

/* The heading and the first @lines of @costs: functions, or groups if @group names them. */
void report_costs(FILE *out, const struct calltree *tree, const GArray *costs, const char *group,
		  unsigned int lines);
void report_neighbours(FILE *out, const struct calltree *tree, const struct cost *cost,
		       unsigned int lines);
void report_hottest_stacks(FILE *out, const struct calltree *tree);
/* A line, if many stacks lack their outer frames. */
void report_short_stacks(FILE *out, const struct tally *tally);

/* "name: value" lines, for all events together. */
void report_stats(FILE *out, const struct tally *tally);

/* The functions whose shares differ most between the two sides of @tree. Sorts @costs. */
void report_changes(FILE *out, const struct calltree *tree, GArray *costs, bool by_total,
		    unsigned int lines);

#endif
