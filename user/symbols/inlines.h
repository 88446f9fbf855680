/* SPDX-License-Identifier: GPL-2.0 */
/* Which functions are inlined at an address, by DWARF. libdw reads it in a jail. */
#ifndef SYMBOLS_INLINES_H
#define SYMBOLS_INLINES_H

#include "base/jail.h"
#include "symbols/section.h"

/* A file's DWARF. Zeroed means none. */
struct debug_info {
	bool loaded;
	int fd;
	size_t bytes; /* of memory, if it is a copy */
	char *shared_path; /* of the file in which dwz put part of it, or NULL */
	struct build_id shared_id;
};

/* Zeroed means that nothing is inlined. */
struct inlines {
	struct debug_info own, shared;
	struct jail jail;
	bool broken;
	GHashTable *functions; /* the jail's answers, by the function's start */
	size_t answer_bytes;
};

/* False unless this copy of the file has all of the DWARF that is needed. */
bool debug_info_load(struct debug_info *info, const struct source *source,
		     const struct elf_head *head, const struct elf_sections *sections);

/* Whether inlines_at() can answer for the function at @start without the jail. */
bool inlines_knows(const struct inlines *inlines, uint64_t start);

/*
 * The mangled names of the functions inlined at @addr, outermost first, in the function at @start.
 * They last until the next call.
 */
unsigned int inlines_at(struct inlines *inlines, uint64_t start, uint64_t addr, const char **names,
			unsigned int max);

size_t inlines_bytes(const struct inlines *inlines);
void inlines_release(struct inlines *inlines);

/* An answer is a run of these in the order of the DWARF's tree, each followed by its name. */
struct inlined_range {
	uint64_t start, end;
	uint32_t name_size; /* with the zero that ends it */
};

/* The jail's side: the question is an address, and @ctx the struct inlines. */
jail_answer_fn inlines_answer;

#endif
