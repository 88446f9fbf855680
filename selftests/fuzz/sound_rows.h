/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_SOUND_ROWS_H
#define FUZZ_SOUND_ROWS_H

#include <stdlib.h>

#include "guest/rows.h"

/* The module takes only rows like these. */
static inline void expect_sound_rows(const struct rows *table)
{
	for (guint i = 0; table->rows && i < table->rows->len; i++) {
		const struct guestcc_row *row = &g_array_index(table->rows, struct guestcc_row, i);

		if (row->start >= table->len || row->rule > table->rules.last ||
		    (i && row->start <= row[-1].start))
			abort();
	}
}

#endif
