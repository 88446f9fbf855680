/* SPDX-License-Identifier: GPL-2.0 */
/* A table of unwind rules that the collector has uploaded. It is checked once and never changes. */
#ifndef GUESTCC_TABLE_H
#define GUESTCC_TABLE_H

#include <linux/nospec.h>
#include <uapi/guestcc.h>

#include "unwind/unwind.h"

/* A search is only among the rows of one block of this many bytes, which are two or three. */
#define GUESTCC_CODE_BLOCK 64

struct guestcc_code {
	u64 start;
	u32 len;
	u32 bytes; /* that it holds */
	bool listed; /* scratch, while a plan is set */
	struct guestcc_canary canaries[GUESTCC_CANARIES];
	struct guestcc_rule *rules;
	struct guestcc_row *rows;
	u32 rows_before[]; /* each block of the code, and the end of the last */
};

/* Returns an ERR_PTR() if the table is malformed or would hold more than @max_bytes. */
struct guestcc_code *guestcc_code_load(const struct guestcc_table *args, size_t max_bytes);
void guestcc_code_free(struct guestcc_code *code);

/* The rule for @pc, which lies within @code, or NULL. Context: any. */
static inline const struct guestcc_rule *guestcc_code_find(const struct guestcc_code *code, u64 pc)
{
	u32 offset = array_index_nospec((u32)(pc - code->start), code->len);
	const u32 *before = &code->rows_before[offset / GUESTCC_CODE_BLOCK];
	u32 first = before[0] ? before[0] - 1 : 0;
	const struct guestcc_row *row =
		guestcc_rows_find(code->rows + first, before[1] - first, offset);

	return row ? &code->rules[row->rule] : NULL;
}

#endif
