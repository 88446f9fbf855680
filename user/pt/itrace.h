/* SPDX-License-Identifier: GPL-2.0 */
/* perf's --itrace: which samples to make from a trace. */
#ifndef PT_ITRACE_H
#define PT_ITRACE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define ITRACE_CHAIN_MAX 1024

enum period_unit {
	PERIOD_INSTRUCTIONS,
	PERIOD_TICKS,
	PERIOD_NANOSECONDS,
};

struct itrace {
	bool is_set; /* else each command has its default */
	bool off; /* --no-itrace */
	bool instructions, branches, calls, returns, transactions, power, timeless;
	bool errors, hide_overflows, hide_losses;
	unsigned int quick; /* 1: only addresses that packets hold; 2: only those of PSBs */
	unsigned int chain; /* entries in a call chain, or 0 for none */
	uint64_t period;
	enum period_unit unit;
};

/* Adds the letters of @text to @itrace. */
int itrace_parse(struct itrace *itrace, const char *text, struct error *err);

#endif
