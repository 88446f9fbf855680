/* SPDX-License-Identifier: GPL-2.0 */
/* What "top" shows: the last interval, kept apart from the profile so that keys can redraw it. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "cli/views.h"

struct top_view {
	const struct view *view;
	bool by_total;
	bool opened; /* the selected function's callers and callees take the table's place */
	uint32_t selected; /* a function of @tree; 0 for the table's first line */

	struct calltree tree;
	GArray *costs[VIEW_COUNT]; /* NULL before the first interval */
	char *summary; /* the headline and the vCPUs' times */
	char *note;
};

/* Takes over what @tally has added up. */
void top_view_update(struct top_view *top, struct tally *tally);
void top_view_sort(struct top_view *top, bool by_total);
void top_view_release(struct top_view *top);

void top_view_print(const struct top_view *top, unsigned int lines);

/* These use the terminal through curses. Only top_screen_open() opens files. */
int top_screen_open(struct error *err);
void top_screen_draw(const struct top_view *top);
/* Acts on the keys that have been pressed. Returns false for the one that quits. */
bool top_screen_take_keys(struct top_view *top);
void top_screen_close(void);

/* The table, or the selected function's neighbours, as text to free(). */
char *top_view_table(const struct top_view *top, unsigned int lines);
/* The line of the table, from 0, that is selected. */
unsigned int top_view_cursor(const struct top_view *top);

#endif
