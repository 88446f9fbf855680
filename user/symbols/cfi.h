/* SPDX-License-Identifier: GPL-2.0 */
/* A binary's .eh_frame or .debug_frame, turned into the unwinder's rules a function at a time. */
#ifndef SYMBOLS_CFI_H
#define SYMBOLS_CFI_H

#include "base/intern.h"
#include "files/elfhead.h"
#include "symbols/cfi_entry.h"

/* Zeroed means that nothing is known. */
struct cfi {
	const struct cfi_machine *machine;
	struct cfi_section section;
	bool whole; /* an address that no entry covers truly has none */
	uint64_t base; /* of the addresses in @index */
	GArray *index; /* struct guestcc_row: a function's start, and its entry's offset */

	GHashTable *functions; /* by the entry's offset: those whose rows are made */
	struct intern rules;
	size_t row_bytes;
	int64_t work_left; /* bytes of entries that may yet be run */
};

/* Both leave @cfi zeroed if the table is not in this copy of the file. */
void cfi_load_eh_frame(struct cfi *cfi, const struct source *source, const struct elf_head *head,
		       const struct elf_sections *sections);
void cfi_load_debug_frame(struct cfi *cfi, const struct source *source, const struct elf_head *head,
			  const struct elf_sections *sections);

/* The rule for @addr, valid until the next call; NULL if no entry that is here covers it. */
const struct guestcc_rule *cfi_rule(struct cfi *cfi, uint64_t addr);

/* The start of the entry that covers @addr. */
bool cfi_function(const struct cfi *cfi, uint64_t addr, uint64_t *start);

/* Whether an entry starts between @from and @to, both included. */
bool cfi_starts_between(const struct cfi *cfi, uint64_t from, uint64_t to);

/* Of two loads of one table, the one with the higher number covers more. */
size_t cfi_coverage(const struct cfi *cfi);
size_t cfi_bytes(const struct cfi *cfi);
void cfi_release(struct cfi *cfi);

#endif
