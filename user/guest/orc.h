/* SPDX-License-Identifier: GPL-2.0 */
/* ORC, the unwind tables of x86-64 Linux (arch/x86/include/asm/orc_types.h). */
#ifndef GUEST_ORC_H
#define GUEST_ORC_H

#include <stdbool.h>

#include "guest/rows.h"

#define ORC_ENTRY_BYTES 6
#define ORC_ENTRIES_MAX 4000000

enum orc_format {
	ORC_UNKNOWN,
	ORC_4_14, /* two bits of type, and an end bit */
	ORC_6_3, /* a signal bit before the end bit */
	ORC_6_4, /* three bits of type, of which one value is the end */
	ORC_7_1, /* the registers are numbered anew */
};

/* Copies of .orc_unwind_ip, which is at @ips_gva, and of .orc_unwind. */
struct orc {
	uint64_t ips_gva;
	const uint8_t *ips, *entries;
	uint32_t count;
};

/* By the entries of a whole kernel, for no version number can be trusted. */
enum orc_format orc_detect(const struct orc *orc);

/*
 * Fills an empty @table with the entries for its code, or returns false and leaves it empty if
 * one cannot be right. ORC's end of the stack becomes GUESTCC_RULE_STOP: it marks stubs too.
 */
bool orc_convert(const struct orc *orc, enum orc_format format, struct rows *table);

#endif
