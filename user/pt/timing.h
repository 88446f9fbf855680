/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The TSC along a trace. TSC packets give it, MTC packets count the crystal clock from the last
 * TMA, and CYC packets count core cycles from the last MTC. The rounding is perf's, so that both
 * print the same times. Time never runs backwards.
 */
#ifndef PT_TIMING_H
#define PT_TIMING_H

#include "pt/packet.h"
#include "pt/setup.h"

struct timing {
	const struct trace_setup *setup;
	uint64_t now; /* 0 until the first TSC packet */
	uint64_t tsc; /* of the last TSC packet */

	bool has_crystal, mtc_is_first;
	uint32_t whole_ratio; /* TSC ticks per crystal tick, if that is a whole number */
	uint64_t crystal_tsc; /* the TSC when the crystal clock read @crystal_base */
	uint64_t crystal_base, crystal_ticks; /* the second counts on from the first */

	uint64_t cycle_tsc, cycles; /* the second counts on from the first */
	double measured_rate, nominal_rate; /* TSC ticks per cycle; negative if unknown */
	uint32_t cbr;
};

void timing_init(struct timing *t, const struct trace_setup *setup);
void timing_set_tsc(struct timing *t, uint64_t tsc, bool after_cyc);
void timing_set_crystal(struct timing *t, uint32_t crystal, uint32_t fast);
void timing_set_cbr(struct timing *t, uint32_t cbr);
/* For an MTC after a CYC: measures the core's speed up to the next such, which @ahead reads. */
void timing_measure(struct timing *t, struct lexer ahead);
void timing_place_first_mtc(struct timing *t, uint32_t mtc);

/* The TSC at a TMA packet by the crystal clock alone, which no guest's offset touches. */
uint64_t timing_by_crystal(const struct timing *t, uint32_t crystal, uint32_t fast);

/* The 64-bit TSC nearest to @near whose low 56 bits are these. */
static inline uint64_t timing_widen(uint64_t low, uint64_t near)
{
	int64_t ahead = (int64_t)((low - near) << 8) >> 8;

	return ahead < 0 && near < -(uint64_t)ahead ? low & TSC_MASK : near + ahead;
}

static inline uint64_t timing_crystal_to_tsc(const struct timing *t, uint64_t ticks)
{
	uint32_t n = t->setup->crystal_n, d = t->setup->crystal_d;

	return t->whole_ratio ? ticks * t->whole_ratio : ticks / d * n + ticks % d * n / d;
}

/* Only if @t->has_crystal. */
static inline uint64_t timing_mtc_period(const struct timing *t)
{
	return timing_crystal_to_tsc(t, 1 << t->setup->mtc_shift);
}

/* These two return whether the packet said anything about the time. */
static inline bool timing_add_mtc(struct timing *t, uint32_t mtc)
{
	uint32_t shift = t->setup->mtc_shift;
	uint64_t last;

	if (!t->has_crystal)
		return false;
	if (t->mtc_is_first)
		timing_place_first_mtc(t, mtc);
	last = (t->crystal_base + t->crystal_ticks) >> shift;
	t->crystal_ticks += (((mtc - last - 1) & 0xff) + 1) << shift;
	t->now = MAX(t->now, t->crystal_tsc + timing_crystal_to_tsc(t, t->crystal_ticks));
	return true;
}

static inline bool timing_add_cycles(struct timing *t, uint64_t cycles)
{
	double rate = t->measured_rate >= 0 ? t->measured_rate : t->nominal_rate, tsc;

	t->cycles += cycles;
	if (!t->cycle_tsc || rate < 0)
		return false;
	tsc = (int64_t)t->cycle_tsc + (int64_t)t->cycles * rate;
	if (tsc > 0 && tsc < 0x1p63)
		t->now = MAX(t->now, (uint64_t)(int64_t)tsc);
	return true;
}

#endif
