/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Function names by address, at 20 bytes a symbol plus its name. Add symbols in any order, call
 * symtab_finish() once, then look up. Every symbol has an end, so a stray address gets no name.
 */
#ifndef SYMBOLS_SYMTAB_H
#define SYMBOLS_SYMTAB_H

#include "profile/profile.h"

#define SYMBOL_NAME_MAX 4096 /* a longer name is cut */
#define SYMTAB_TEXT_MAX (1U << 30) /* symbols whose names would go past this are left out */

/* Of several names for one address, the highest wins. */
enum symbol_rank {
	SYMBOL_DATA, /* names no code, but ends the symbol before it */
	SYMBOL_LABEL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL,
	SYMBOL_GLOBAL,
};

struct symbol {
	uint64_t start;
	uint64_t size; /* when adding, 0 means "as far as the next symbol" */
	const char *name; /* mangled */
	const char *module; /* of a kernel, without brackets; else NULL */
	enum symbol_rank rank;
};

/* A zeroed table is empty. */
struct symtab {
	GArray *entries; /* once finished: those that name code, by address, then the rest */
	uint32_t functions; /* how many name code */
	GByteArray *text;
	GPtrArray *modules;
};

/* Copies the strings. */
void symtab_add(struct symtab *tab, const struct symbol *symbol);
/* No symbol without a size runs past @addr. */
void symtab_add_end(struct symtab *tab, uint64_t addr);
/* As a line of /proc/kallsyms gives it. @module may be NULL. */
void symtab_add_kallsym(struct symtab *tab, uint64_t addr, char type, const char *name,
			const char *module);
void symtab_finish(struct symtab *tab);

/* The strings in @found last as long as the table. */
bool symtab_find(const struct symtab *tab, uint64_t addr, struct symbol *found);
/* Looks at every symbol, aliases and data too: for a few names, not for each sample. */
bool symtab_address_of(const struct symtab *tab, const char *name, uint64_t *addr);

/*
 * Gives @frame, which is at @addr as @tab numbers it, its demangled name and name_off. Steps back
 * a byte for FRAME_RETURN. @found may be NULL.
 */
bool symtab_name_frame(const struct symtab *tab, uint64_t addr, struct profile *profile,
		       struct frame *frame, struct symbol *found);

size_t symtab_bytes(const struct symtab *tab);
void symtab_release(struct symtab *tab);

#endif
