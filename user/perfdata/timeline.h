/* SPDX-License-Identifier: GPL-2.0 */
/* A value that changes: a GArray, sorted by time, of structs that begin with a uint64_t time. */
#ifndef PERFDATA_TIMELINE_H
#define PERFDATA_TIMELINE_H

#include <glib.h>
#include <stdint.h>

static inline void *timeline_entry(const GArray *line, unsigned int index)
{
	return line->data + (size_t)index * g_array_get_element_size((GArray *)line);
}

static inline uint64_t timeline_time(const GArray *line, unsigned int index)
{
	return *(const uint64_t *)timeline_entry(line, index);
}

/* How many entries are at or before @time. @line may be NULL. */
static inline unsigned int timeline_count(const GArray *line, uint64_t time)
{
	unsigned int low = 0, high = line ? line->len : 0;

	if (!high || timeline_time(line, high - 1) <= time)
		return high;
	while (low < high) {
		unsigned int middle = low + (high - low) / 2;

		if (timeline_time(line, middle) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The entry in force at @time, or NULL. Lowers @until, if given, to the time of the next. */
static inline void *timeline_at(const GArray *line, uint64_t time, uint64_t *until)
{
	unsigned int count = timeline_count(line, time);

	if (until && line && count < line->len)
		*until = MIN(*until, timeline_time(line, count));
	return count ? timeline_entry(line, count - 1) : NULL;
}

/* An entry that comes late counts from the time of the one before it. */
static inline void *timeline_add(GArray **line, const void *entry, size_t size)
{
	uint64_t *added, last = *line && (*line)->len ? timeline_time(*line, (*line)->len - 1) : 0;

	if (!*line)
		*line = g_array_sized_new(false, false, size, 1);
	g_array_append_vals(*line, entry, 1);
	added = timeline_entry(*line, (*line)->len - 1);
	*added = MAX(*added, last);
	return added;
}

#endif
