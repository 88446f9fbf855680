/* SPDX-License-Identifier: GPL-2.0 */
/* The columns of "script", by the names that perf script -F gives them. */
#ifndef PROFILE_FIELDS_H
#define PROFILE_FIELDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum script_field {
	FIELD_MACHINE_PID = 1 << 0,
	FIELD_VCPU = 1 << 1,
	FIELD_COMM = 1 << 2,
	FIELD_PID = 1 << 3,
	FIELD_TID = 1 << 4,
	FIELD_CPU = 1 << 5,
	FIELD_MISC = 1 << 6,
	FIELD_TIME = 1 << 7,
	FIELD_PERIOD = 1 << 8,
	FIELD_EVENT = 1 << 9,
	FIELD_FLAGS = 1 << 10,
	FIELD_CALLINDENT = 1 << 11,
	FIELD_IP = 1 << 12,
	FIELD_SYM = 1 << 13,
	FIELD_SYMOFF = 1 << 14,
	FIELD_DSO = 1 << 15,
	FIELD_ADDR = 1 << 16,
	FIELD_INSN = 1 << 17,
	FIELD_INSNLEN = 1 << 18,
	FIELD_END = 1 << 19, /* ours alone: why the stack ended */
};

/* What the user asked for. Zeroed means the defaults, which depend on the input. */
struct field_choice {
	uint32_t set, cleared;
	bool exact; /* a list without + or -, which replaces the defaults */
	bool nanoseconds; /* --ns */
	bool hide_call_graph; /* -G */
};

/* Takes one -F: "a,b,c" or "+a,-b". */
int fields_parse(struct field_choice *choice, const char *list, struct error *err);
const char *field_name(enum script_field field);

static inline uint32_t fields_chosen(const struct field_choice *choice, uint32_t defaults)
{
	return ((choice->exact ? 0 : defaults) | choice->set) & ~choice->cleared;
}

#endif
