/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show a tally share. */
#ifndef CLI_VIEWS_H
#define CLI_VIEWS_H

#include "cli/options.h"
#include "profile/costs.h"

struct view {
	const char *name;
	const char *heading; /* NULL for functions, which need no grouping */
	enum grouping grouping;
	char key; /* in top */
};

/* Functions first; ends with a NULL name. */
#define VIEW_COUNT 4
extern const struct view views[VIEW_COUNT + 1];

int opt_set_view(const struct opt *opt, const char *arg, struct error *err);

#define OPT_VIEW(into)                                                            \
	OPT_CALL(0, "by", opt_set_view, OPT_AS(const struct view *, into), "KEY", \
		 "add up by function (default), process, vcpu or vm")

/* Prints the source's notes on standard error. */
void say_notes(const struct tally *tally);
/* Chooses the event with most samples, and says so if there are others. Also says the notes. */
void choose_event(struct tally *tally);

#endif
