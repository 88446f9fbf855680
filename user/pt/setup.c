// SPDX-License-Identifier: GPL-2.0
#include "pt/setup.h"

static void read_events(struct trace_setup *setup, const struct perf_file *file, uint32_t pmu)
{
	for (unsigned int i = 0; i < file->events->len; i++) {
		const struct perf_event *event = perf_file_event(file, i);

		if (event->attr.type == pmu && !setup->event)
			setup->event = event;
		setup->timeless |= !(event->attr.sample_type & PERF_SAMPLE_TIME);
		setup->may_overlap |= event->attr.sample_type & PERF_SAMPLE_AUX;
		setup->has_switches |= event->attr.context_switch;
	}
}

int trace_setup_read(struct trace_setup *setup, const struct perf_file *file, struct error *err)
{
	uint64_t word[SETUP_WORDS], config, period_bits;
	struct cursor c = {};

	c.data = g_bytes_get_data(file->pt_info, &c.len);
	for (int i = 0; i < SETUP_WORDS; i++)
		word[i] = cursor_le64(&c);
	*setup = (struct trace_setup){
		.clock = { word[SETUP_TIME_SHIFT], word[SETUP_TIME_MULT], word[SETUP_TIME_ZERO] },
		.crystal_n = word[SETUP_CRYSTAL_N],
		.crystal_d = (uint32_t)word[SETUP_CRYSTAL_N] ? word[SETUP_CRYSTAL_D] : 0,
		.base_ratio = (uint8_t)word[SETUP_BASE_RATIO],
		.per_cpu = word[SETUP_PER_CPU],
		.has_wide_switches = word[SETUP_SWITCH_KIND] == SETUP_SWITCH_CPU_WIDE,
		.may_overlap = word[SETUP_SNAPSHOT],
	};
	read_events(setup, file, word[SETUP_PMU_TYPE]);
	if (c.len <= SETUP_PER_CPU * sizeof(uint64_t) || setup->clock.shift > 63 || !setup->event)
		return fail(err, EINVAL, "%s: the description of its Intel PT trace is damaged",
			    file->name);
	config = setup->event->attr.config;
	period_bits = word[SETUP_MTC_PERIOD_BITS];
	setup->mtc_shift =
		period_bits ? (config & period_bits) >> __builtin_ctzll(period_bits) & 15 : 0;
	setup->timeless |=
		!(config & word[SETUP_TSC_BIT]) || !word[SETUP_HAS_TIME_ZERO] || !setup->clock.mult;
	setup->has_branches = !(config & CONFIG_PASS_THROUGH) || config & CONFIG_BRANCH;
	setup->has_tnt = !(config & CONFIG_NO_TNT);
	return 0;
}
