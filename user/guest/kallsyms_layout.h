/* SPDX-License-Identifier: GPL-2.0 */
/* Makes sense of the tables around a would-be token table, in a copy of the kernel's image. */
#ifndef GUEST_KALLSYMS_LAYOUT_H
#define GUEST_KALLSYMS_LAYOUT_H

#include "guest/kallsyms.h"

/* The tokens for the digits stand for themselves, so every token table holds this. */
#define KALLSYMS_DIGITS "0\0001\0002\0003\0004\0005\0006\0007\0008\0009"

struct kallsyms {
	/* The copy. Offsets below are into it, and it starts on a page. */
	const uint8_t *image;
	size_t len;
	uint64_t gva;
	unsigned int word;

	struct {
		const char *text;
		uint8_t len;
	} tokens[256];
	size_t token_table, index_end;
	size_t count_at, names, names_end;
	uint32_t count;
};

/* Each step needs the one before it, and returns whether its part is consistent. */
bool kallsyms_find_tokens(struct kallsyms *table, size_t digits);
bool kallsyms_find_names(struct kallsyms *table);
/* The image must by now hold kallsyms_end() bytes, where the guest has that many. */
bool kallsyms_decode(const struct kallsyms *table, const struct kallsyms_anchor *anchor,
		     const struct symbol_sink *sink, struct guestcc_canary *canaries);

size_t kallsyms_end(const struct kallsyms *table);

#endif
