/* SPDX-License-Identifier: GPL-2.0 */
/* A table of unwind rules that the collector has uploaded. It is checked once and never changes. */
#ifndef GUESTCC_TABLE_H
#define GUESTCC_TABLE_H

#include <uapi/guestcc.h>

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
const struct guestcc_rule *guestcc_code_find(const struct guestcc_code *code, u64 pc);

#endif
