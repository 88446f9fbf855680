/* SPDX-License-Identifier: GPL-2.0 */
/* What is kept of one binary, gathered from as many copies of its file as it takes. */
#ifndef SYMBOLS_CONTENTS_H
#define SYMBOLS_CONTENTS_H

#include "files/files.h"
#include "symbols/cfi.h"
#include "symbols/inlines.h"
#include "symbols/plt.h"

#define CONTENTS_SEGMENTS_MAX 4

/* Where a file's code is loaded. Zeroed means unknown. */
struct layout {
	uint16_t machine;
	struct {
		uint64_t offset, size, addr;
	} segments[CONTENTS_SEGMENTS_MAX];
};

/* Zeroed means empty. */
struct contents {
	struct layout layout;
	struct cfi eh_frame, debug_frame;
	struct plt plt;
	struct symtab symbols;
	struct inlines inlines;
	uint64_t entry; /* where a process starts, or 0 in a library */
	uint64_t sigreturn; /* of arm64's vDSO */
	bool has_tables; /* all of the unwind tables that the file has, if any */
	bool has_program; /* and all of its own symbols */
	bool has_symtab;
};

void layout_read(struct layout *layout, const struct elf_head *head);

/* The rule for code whose table is missing. */
const struct guestcc_rule *layout_fallback_rule(const struct layout *layout);

files_take_fn contents_take;

/* After the last contents_take(). */
void contents_finish(struct contents *contents);

/* Moves into @kept whichever parts of @fresh are better. Returns whether there were any. */
bool contents_improve(struct contents *kept, struct contents *fresh);

/* As binary_rule(). */
const struct guestcc_rule *contents_rule(struct contents *contents, uint64_t addr);

size_t contents_bytes(const struct contents *contents);
void contents_release(struct contents *contents);

#endif
