// SPDX-License-Identifier: GPL-2.0
#include "profile/tally.h"

#define ROW_KEY offsetof(struct row, samples)
#define NOTES_MAX 100
#define ROWS_MAX 50000000
#define TICKS_MAX 150000000

static int tally_sample(struct sink *sink, const struct sample *s, struct error *err)
{
	struct tally *t = (struct tally *)sink;
	struct row key = { s->event, s->task, s->stack, s->vcpu, s->activity }, *row;
	uint32_t index = intern_add(&t->row_ids, &key, ROW_KEY);

	if (index > ROWS_MAX || (t->ticks && t->ticks->len == TICKS_MAX))
		return fail(err, E2BIG,
			    "there are more than %d %s; take a part with --time or --vm",
			    index > ROWS_MAX ? ROWS_MAX : TICKS_MAX,
			    index > ROWS_MAX ? "kinds of sample" : "samples for a time axis");
	if (index == t->rows->len)
		g_array_append_val(t->rows, key);
	row = &g_array_index(t->rows, struct row, index);
	row->samples++;
	row->weight += s->weight;
	t->ends[s->end]++;
	t->first_time = MIN(t->first_time, s->time);
	t->last_time = MAX(t->last_time, s->time);
	if (t->ticks)
		g_array_append_vals(t->ticks, &(struct tick){ s->time, s->weight, index, s->cpu },
				    1);
	return 0;
}

static int tally_vcpu_time(struct sink *sink, const struct vcpu_time *time, struct error *err)
{
	struct tally *t = (struct tally *)sink;
	uint32_t key[4] = { time->vm, time->vcpu, true }; /* never the zero key */
	uint32_t index = intern_add(&t->vcpu_ids, key, sizeof(key)) - 1;
	struct vcpu_time *sum;

	if (index == t->vcpu_times->len) {
		g_array_append_vals(t->vcpu_times, time, 1);
		return 0;
	}
	sum = &g_array_index(t->vcpu_times, struct vcpu_time, index);
	sum->time = time->time;
	sum->wall_ns += time->wall_ns;
	sum->run_ns += time->run_ns;
	sum->wait_ns += time->wait_ns;
	for (int i = 0; i < LOSS_COUNT; i++)
		sum->lost[i] += time->lost[i];
	return 0;
}

static int tally_note(struct sink *sink, const char *line, struct error *err)
{
	GPtrArray *notes = ((struct tally *)sink)->notes;

	if (g_ptr_array_find_with_equal_func(notes, line, g_str_equal, NULL))
		return 0;
	if (notes->len == NOTES_MAX) /* the last is kept, for it may say that the file was cut */
		g_ptr_array_remove_index(notes, NOTES_MAX - 1);
	g_ptr_array_add(notes, g_strdup(line));
	return 0;
}

void tally_start(struct tally *t, const struct profile *profile, bool keep_ticks)
{
	*t = (struct tally){
		.sink = { tally_sample, tally_vcpu_time, tally_note },
		.profile = profile,
		.rows = g_array_new(false, true, sizeof(struct row)),
		.ticks = keep_ticks ? g_array_new(false, false, sizeof(struct tick)) : NULL,
		.vcpu_times = g_array_new(false, false, sizeof(struct vcpu_time)),
		.notes = g_ptr_array_new_with_free_func(g_free),
	};
	tally_clear(t);
}

void tally_clear(struct tally *t)
{
	intern_release(&t->row_ids);
	intern_release(&t->vcpu_ids);
	g_array_set_size(g_array_set_size(t->rows, 0), 1); /* the row of the zero key */
	g_array_set_size(t->vcpu_times, 0);
	if (t->ticks)
		g_array_set_size(t->ticks, 0);
	memset(t->ends, 0, sizeof(t->ends));
	t->first_time = UINT64_MAX;
	t->last_time = t->samples = t->weight = 0;
}

void tally_release(struct tally *t)
{
	intern_release(&t->row_ids);
	intern_release(&t->vcpu_ids);
	g_clear_pointer(&t->rows, g_array_unref);
	g_clear_pointer(&t->ticks, g_array_unref);
	g_clear_pointer(&t->vcpu_times, g_array_unref);
	g_clear_pointer(&t->notes, g_ptr_array_unref);
}

static int by_most_samples(const void *a, const void *b, void *counts)
{
	uint64_t x = ((uint64_t *)counts)[*(const uint32_t *)a];
	uint64_t y = ((uint64_t *)counts)[*(const uint32_t *)b];

	return (x < y) - (x > y);
}

GArray *tally_events(const struct tally *t)
{
	g_autofree uint64_t *counts = g_new0(uint64_t, t->profile->events.last + 1);
	GArray *events = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t i = 0; i < t->rows->len; i++)
		counts[tally_row(t, i)->event] += tally_row(t, i)->samples;
	for (uint32_t id = 0; id <= t->profile->events.last; id++)
		if (counts[id])
			g_array_append_val(events, id);
	g_array_sort_with_data(events, by_most_samples, counts);
	return events;
}

void tally_choose(struct tally *t, uint32_t event)
{
	t->event = event;
	t->samples = t->weight = 0;
	for (const struct row *row = NULL; (row = tally_next(t, row));) {
		t->samples += row->samples;
		t->weight += row->weight;
	}
}

unsigned int tally_choose_main(struct tally *t)
{
	g_autoptr(GArray) events = tally_events(t);
	uint32_t kept = 0;

	tally_choose(t, events->len ? g_array_index(events, uint32_t, 0) : t->profile->events.last);
	if (t->ticks && events->len > 1) {
		struct tick *ticks = (struct tick *)t->ticks->data;

		for (uint32_t i = 0; i < t->ticks->len; i++)
			if (tally_row(t, ticks[i].row)->event == t->event)
				ticks[kept++] = ticks[i];
		g_array_set_size(t->ticks, kept);
	}
	return events->len;
}

const struct row *tally_next(const struct tally *t, const struct row *row)
{
	const struct row *end = tally_row(t, t->rows->len);

	for (row = row ? row + 1 : tally_row(t, 0); row < end; row++)
		if (row->event == t->event && row->samples)
			return row;
	return NULL;
}

uint64_t tally_ns_per_weight(const struct tally *t)
{
	const struct event *event = tally_event(t);

	return event->unit == UNIT_NANOSECONDS ? 1 :
	       event->unit == UNIT_SAMPLES     ? event->period_ns :
						 0;
}
