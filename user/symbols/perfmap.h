/* SPDX-License-Identifier: GPL-2.0 */
/* /tmp/perf-PID.map, in which a JIT names its code: lines of "START SIZE name", in hexadecimal. */
#ifndef SYMBOLS_PERFMAP_H
#define SYMBOLS_PERFMAP_H

#include "symbols/symtab.h"

/*
 * Fills and finishes the empty @tab. Addresses are reused, so a line replaces the earlier ones that
 * it overlaps. Lines that are unfinished, have a zero byte or make no sense are left out.
 */
void perfmap_parse(struct symtab *tab, const char *text, size_t len);

#endif
