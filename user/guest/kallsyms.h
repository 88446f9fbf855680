/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The compressed symbol table that Linux keeps among its read-only data (scripts/kallsyms.c).
 * Nothing marks it or its layout, so each part is found by agreeing with the others.
 */
#ifndef GUEST_KALLSYMS_H
#define GUEST_KALLSYMS_H

#include <uapi/guestcc_plan.h>

#include "base/error.h"
#include "guest/memory.h"

#define GUEST_SYMBOLS_MAX 2000000

/* An address that the vCPU gives, and the names, ended by NULL, of which it must have one. */
struct kallsyms_anchor {
	uint64_t addr;
	const char *const *names;
	uint32_t slack; /* the symbol may start this far below it */
};

/* Takes symbols as /proc/kallsyms gives them. @module is NULL for the kernel's own. */
struct symbol_sink {
	void (*add)(void *ctx, uint64_t addr, char type, const char *name, const char *module);
	void *ctx;
};

/*
 * Searches the kernel image around @anchor, and gives @sink all of its symbols or none. Fills
 * @canaries with words of the table that another build is unlikely to share.
 */
int guest_kallsyms_read(struct guest_space *space, const struct kallsyms_anchor *anchor,
			const struct symbol_sink *sink, struct guestcc_canary *canaries,
			struct error *err);

#endif
