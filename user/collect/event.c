// SPDX-License-Identifier: GPL-2.0
#include "collect/event.h"

#include <glib.h>
#include <linux/perf_event.h>

static const struct {
	const char *name;
	uint32_t type, config;
} events[] = {
	{ "cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK },
	{ "task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK },
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
};

int event_parse(const char *name, uint32_t *type, uint64_t *config, struct error *err)
{
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		if (!strcmp(name, events[i].name)) {
			*type = events[i].type;
			*config = events[i].config;
			return 0;
		}
	}
	*type = PERF_TYPE_RAW;
	if (name[0] == 'r' && g_ascii_string_to_unsigned(name + 1, 16, 0, UINT64_MAX, config, NULL))
		return 0;
	if (strchr(name, ':'))
		return fail(
			err, EINVAL,
			"event %s: modifiers cannot be used, for a precise event does not see into a guest",
			name);
	return fail(
		err, EINVAL,
		"there is no event %s; use cpu-clock, cycles, instructions, cache-misses, branch-misses or rNNN",
		name);
}
