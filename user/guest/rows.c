// SPDX-License-Identifier: GPL-2.0
#include "guest/rows.h"

#include "unwind/unwind.h"

uint32_t rows_add_rule(struct rows *table, const struct guestcc_rule *rule)
{
	return intern_add(&table->rules, rule, sizeof(*rule));
}

void rows_append(struct rows *table, uint64_t addr, uint32_t id)
{
	struct guestcc_row row = { addr - table->start, id }, *last;

	if (addr - table->start >= table->len)
		return;
	if (!table->rows)
		table->rows = g_array_new(false, false, sizeof(row));
	last = table->rows->len ?
		       &g_array_index(table->rows, struct guestcc_row, table->rows->len - 1) :
		       NULL;
	if (last && last->start == row.start)
		last->rule = id;
	else if (!last || (last->start < row.start && last->rule != id))
		g_array_append_val(table->rows, row);
}

static int compare_patches(gconstpointer a, gconstpointer b)
{
	const struct patch *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

void rows_patch(struct rows *table, GArray *patches)
{
	g_autoptr(GArray) old = table->rows;
	const struct guestcc_row *row = old ? (struct guestcc_row *)old->data : NULL;
	uint32_t left = old ? old->len : 0, under = 0;
	uint64_t done = table->start;

	table->rows = g_array_sized_new(false, false, sizeof(*row), left + 2 * patches->len);
	g_array_sort(patches, compare_patches);
	for (guint i = 0; i < patches->len; i++) {
		const struct patch *patch = &g_array_index(patches, struct patch, i);

		if (patch->start < done || patch->end <= patch->start)
			continue;
		for (; left && table->start + row->start <= patch->end; row++, left--) {
			if (table->start + row->start < patch->start)
				rows_append(table, table->start + row->start, row->rule);
			under = row->rule;
		}
		rows_append(table, patch->start, rows_add_rule(table, &patch->rule));
		rows_append(table, patch->end, under);
		done = patch->end;
	}
	g_array_append_vals(table->rows, row, left);
}

const struct guestcc_rule *rows_find(const struct rows *table, uint64_t addr)
{
	const struct guestcc_row *row;

	if (!table->rows || addr - table->start >= table->len)
		return NULL;
	row = guestcc_rows_find((struct guestcc_row *)table->rows->data, table->rows->len,
				addr - table->start);
	return row ? intern_key(&table->rules, row->rule, sizeof(struct guestcc_rule)) : NULL;
}

void rows_release(struct rows *table)
{
	g_clear_pointer(&table->rows, g_array_unref);
	intern_release(&table->rules);
}
