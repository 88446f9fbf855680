/* SPDX-License-Identifier: GPL-2.0 */
/* A table of unwind rules for a stretch of kernel code, as the module takes it. */
#ifndef GUEST_ROWS_H
#define GUEST_ROWS_H

#include <glib.h>
#include <uapi/guestcc_unwind.h>

#include "base/intern.h"

/* Set @start and @len, and zero the rest. Rule 0 is GUESTCC_RULE_NONE. */
struct rows {
	uint64_t start;
	uint32_t len;
	GArray *rows; /* struct guestcc_row; may be NULL */
	struct intern rules;
};

uint32_t rows_add_rule(struct rows *table, const struct guestcc_rule *rule);

/*
 * Rule @id holds from @addr on. A row for the last row's address replaces it, and one for an
 * earlier address or for other code is ignored.
 */
void rows_append(struct rows *table, uint64_t addr, uint32_t id);

/* Rules to lay over a finished table. */
struct patch {
	uint64_t start, end;
	struct guestcc_rule rule;
};

/* @patches is of struct patch, and is sorted here. Of two that overlap, the first holds. */
void rows_patch(struct rows *table, GArray *patches);

/* NULL where there is no row. */
const struct guestcc_rule *rows_find(const struct rows *table, uint64_t addr);
void rows_release(struct rows *table);

#endif
