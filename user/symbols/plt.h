/* SPDX-License-Identifier: GPL-2.0 */
/* The stubs through which a program calls a library. No symbol names them, and few have rules. */
#ifndef SYMBOLS_PLT_H
#define SYMBOLS_PLT_H

#include "symbols/symbol_tables.h"

#define PLT_SECTIONS 3
#define PLT_RANGES (PLT_SECTIONS + 2) /* and i386's helpers that load the program counter */

struct plt_range {
	uint64_t start, size;
	struct guestcc_rule rule;
};

/* Zeroed means none. */
struct plt {
	struct plt_range ranges[PLT_RANGES];
};

/* Adds NAME@plt to @tab for each stub. */
void plt_load(struct plt *plt, const struct source *source, const struct elf_sections *sections,
	      const struct symbol_table *dynsym, const struct dynamic *dynamic, struct symtab *tab);

/* NULL outside the stubs. */
const struct guestcc_rule *plt_rule(const struct plt *plt, uint64_t addr);

#endif
