// SPDX-License-Identifier: GPL-2.0
/* The decoder of kallsyms. The input is a kernel's image; layouts_test makes the seeds. */
#include <glib.h>

#include "guest/kallsyms_layout.h"

#define TEXT 0xffffffff9a200000

static void take_symbol(void *ctx, uint64_t addr, char type, const char *name, const char *module)
{
	if (strlen(name) > 1024)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *digits = memmem(data, size, KALLSYMS_DIGITS, sizeof(KALLSYMS_DIGITS));
	struct guestcc_canary canaries[GUESTCC_CANARIES];

	for (unsigned int word = 4; digits && word <= 8; word += 4) {
		struct kallsyms table = { data, size, word == 8 ? TEXT : 0xc1000000, word };
		struct kallsyms_anchor anchor = { table.gva + 234UL * 48,
						  (const char *const[]){ "divide_error", NULL } };

		if (kallsyms_find_tokens(&table, digits - data) && kallsyms_find_names(&table))
			kallsyms_decode(&table, &anchor, &(struct symbol_sink){ take_symbol },
					canaries);
	}
	return 0;
}
