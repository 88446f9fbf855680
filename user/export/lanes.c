// SPDX-License-Identifier: GPL-2.0
#include "export/lanes.h"

#include "base/scoped.h"

static int by_time(const void *a, const void *b, void *unused)
{
	const struct tick *x = a, *y = b;

	return (x->time > y->time) - (x->time < y->time);
}

/* The sort is stable: a trace without timestamps keeps its order. */
void ticks_sort_by_time(struct tick *ticks, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++) {
		if (ticks[i].time < ticks[i - 1].time) {
			g_qsort_with_data(ticks, count, sizeof(*ticks), by_time, NULL);
			return;
		}
	}
}

static int by_vcpu(const void *a, const void *b, void *unused)
{
	const struct lane *x = a, *y = b;

	if (x->vm != y->vm)
		return x->vm < y->vm ? -1 : 1;
	return (x->vcpu > y->vcpu) - (x->vcpu < y->vcpu);
}

/* Makes the lanes, with their counts, and returns each row's. */
static uint32_t *assign_rows(struct lanes *lanes, const struct tally *tally)
{
	GArray *all = g_array_new(false, false, sizeof(struct lane));
	uint32_t *lane_of = g_new0(uint32_t, tally->rows->len);
	SCOPED(intern) ids = {};

	for (const struct row *row = NULL; (row = tally_next(tally, row));) {
		uint32_t vm = profile_task(tally->profile, row->task)->vm;
		uint32_t key[4] = { vm, row->vcpu, row->vcpu < 0 ? row->task : 0, true };
		uint32_t index = intern_add(&ids, key, sizeof(key)) - 1;

		if (index == all->len) {
			struct lane lane = { .vm = vm, .vcpu = row->vcpu };

			lane.name = row->vcpu < 0 ? roster_process(&lanes->roster, row->task) :
						    g_strdup_printf("vCPU %d", row->vcpu);
			g_array_append_val(all, lane);
		}
		g_array_index(all, struct lane, index).count += row->samples;
		lane_of[row - tally_row(tally, 0)] = index;
	}
	lanes->count = all->len;
	lanes->all = (struct lane *)g_array_free(all, false);
	return lane_of;
}

void lanes_build(struct lanes *lanes, struct tally *tally)
{
	g_autoptr(GArray) mixed = tally->ticks;
	g_autofree uint32_t *lane_of = NULL;
	g_autofree struct tick **ends = NULL;
	struct tick *next;

	roster_build(&lanes->roster, tally);
	lane_of = assign_rows(lanes, tally);
	tally->ticks = g_array_sized_new(false, false, sizeof(struct tick), mixed->len);
	next = (struct tick *)g_array_set_size(tally->ticks, mixed->len)->data;
	ends = g_new(struct tick *, lanes->count);
	for (uint32_t i = 0; i < lanes->count; next += lanes->all[i++].count)
		lanes->all[i].ticks = ends[i] = next;
	for (uint32_t i = 0; i < mixed->len; i++) {
		const struct tick *tick = &g_array_index(mixed, struct tick, i);

		*ends[lane_of[tick->row]]++ = *tick;
	}
	for (uint32_t i = 0; i < lanes->count; i++)
		ticks_sort_by_time(ends[i] - lanes->all[i].count, lanes->all[i].count);
	g_qsort_with_data(lanes->all, lanes->count, sizeof(struct lane), by_vcpu, NULL);
}

void lanes_release(struct lanes *lanes)
{
	for (uint32_t i = 0; i < lanes->count; i++)
		g_free(lanes->all[i].name);
	g_free(lanes->all);
	roster_release(&lanes->roster);
}
