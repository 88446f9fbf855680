/* SPDX-License-Identifier: GPL-2.0 */
/* The sink that adds samples up. Reports and exports are made from what it holds. */
#ifndef PROFILE_TALLY_H
#define PROFILE_TALLY_H

#include "profile/profile.h"

/* The samples that are alike in all of the first five fields. */
struct row {
	uint32_t event, task, stack;
	int32_t vcpu;
	uint64_t activity; /* enum activity */
	uint64_t samples, weight;
};

/* One sample, for the formats that have a time axis. */
struct tick {
	uint64_t time, weight;
	uint32_t row; /* its index */
	int32_t cpu;
};

struct tally {
	struct sink sink;
	const struct profile *profile;
	GArray *rows;
	GArray *ticks; /* in the source's order; NULL unless asked for */
	GArray *vcpu_times; /* one sum for each vCPU */
	GPtrArray *notes;
	uint64_t ends[GUESTCC_END_COUNT];
	uint64_t first_time, last_time;

	/* The weights of two events cannot be added, so one is chosen. These are its totals. */
	uint32_t event;
	uint64_t samples, weight;

	struct intern row_ids, vcpu_ids;
};

void tally_start(struct tally *tally, const struct profile *profile, bool keep_ticks);
/* Empties it, but for the notes. */
void tally_clear(struct tally *tally);
void tally_release(struct tally *tally);

/* The ids of the events that have samples, the one with most first. */
GArray *tally_events(const struct tally *tally);
void tally_choose(struct tally *tally, uint32_t event);
/* Chooses the event with most samples and drops the others' ticks. Returns how many there are. */
unsigned int tally_choose_main(struct tally *tally);

/* The chosen event's next row: the first after NULL, and NULL after the last. */
const struct row *tally_next(const struct tally *tally, const struct row *row);

static inline const struct row *tally_row(const struct tally *tally, uint32_t index)
{
	return &g_array_index(tally->rows, struct row, index);
}

static inline const struct event *tally_event(const struct tally *tally)
{
	return profile_event(tally->profile, tally->event);
}

/* The nanoseconds that a weight of one stands for, or 0 if the event does not measure time. */
uint64_t tally_ns_per_weight(const struct tally *tally);

#endif
