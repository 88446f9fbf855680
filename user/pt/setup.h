/* SPDX-License-Identifier: GPL-2.0 */
/* How the trace was recorded: from PERF_RECORD_AUXTRACE_INFO and the event's config. */
#ifndef PT_SETUP_H
#define PT_SETUP_H

#include "perfdata/file.h"

/* The words of the record, in order. Older versions of perf write fewer. */
enum setup_word {
	SETUP_PMU_TYPE,
	SETUP_TIME_SHIFT,
	SETUP_TIME_MULT,
	SETUP_TIME_ZERO,
	SETUP_HAS_TIME_ZERO,
	SETUP_TSC_BIT,
	SETUP_NORETCOMP_BIT,
	SETUP_SWITCH_KIND,
	SETUP_SNAPSHOT,
	SETUP_PER_CPU,
	SETUP_MTC_BIT,
	SETUP_MTC_PERIOD_BITS,
	SETUP_CRYSTAL_N,
	SETUP_CRYSTAL_D,
	SETUP_CYC_BIT,
	SETUP_BASE_RATIO,
	SETUP_FILTER_LEN,
	SETUP_WORDS,
};

#define SETUP_SWITCH_CPU_WIDE 3

/* Bits of the config that the record does not list: those of IA32_RTIT_CTL. */
#define CONFIG_PASS_THROUGH (1ULL << 0)
#define CONFIG_BRANCH (1ULL << 13)
#define CONFIG_NO_TNT (1ULL << 55)

struct trace_setup {
	const struct perf_event *event;
	struct perf_clock clock;
	uint32_t crystal_n, crystal_d; /* TSC ticks per tick of the crystal; 0 if unknown */
	uint32_t mtc_shift;
	uint32_t base_ratio; /* the core's ratio to the bus at which a cycle is a TSC tick */
	bool timeless, per_cpu, has_switches, has_wide_switches;
	bool may_overlap; /* snapshots, or pieces of trace in samples */
	bool has_branches, has_tnt;
};

int trace_setup_read(struct trace_setup *setup, const struct perf_file *file, struct error *err);

#endif
