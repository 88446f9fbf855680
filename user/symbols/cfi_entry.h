/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One function's entry in .eh_frame or .debug_frame (LSB 5.0, 10.6; DWARF 5, 6.4), from a section
 * that may have holes.
 *
 * libdw is the oracle of the tests, not the reader: it cannot be told of holes, runs an entry's
 * program anew for each row, and allocates gigabytes for a register number that a few bytes name.
 */
#ifndef SYMBOLS_CFI_ENTRY_H
#define SYMBOLS_CFI_ENTRY_H

#include <uapi/guestcc_unwind.h>

#include "base/cursor.h"
#include "files/source.h"

struct cfi_machine {
	unsigned int word;
	unsigned int sp, fp, aux; /* as in uapi/guestcc_unwind.h */
	bool link_register; /* a call leaves its return address in aux */
};

struct cfi_section {
	struct excerpt data;
	uint64_t addr;
	bool is_debug_frame;
};

struct cfi_entry {
	uint64_t start, size; /* of the code */
	uint64_t code_factor, return_column;
	int64_t data_factor;
	bool is_signal;
	struct cursor common, own; /* the two programs */
};

/* NULL for a machine whose tables are of no use to the unwinder. */
const struct cfi_machine *cfi_machine_of(uint16_t elf_machine);

/* False unless a whole and sound FDE is at @offset. @next is 0 if no entry can follow. */
bool cfi_entry_read(struct cfi_entry *entry, const struct cfi_machine *machine,
		    const struct cfi_section *section, uint64_t offset, uint64_t *next);

/* @rule holds from @offset in the entry's code to the next row. */
typedef void cfi_row_fn(void *ctx, uint64_t offset, const struct guestcc_rule *rule);

/* Gives the rows in rising order, from offset 0. What cannot be followed is GUESTCC_RULE_STOP. */
void cfi_entry_rows(const struct cfi_entry *entry, const struct cfi_machine *machine,
		    cfi_row_fn *row, void *ctx);

/* A pointer in one of the DW_EH_PE_* encodings. @addr is that of the cursor's first byte. */
uint64_t cfi_pointer(struct cursor *c, uint8_t encoding, unsigned int word, uint64_t addr);

#endif
