// SPDX-License-Identifier: GPL-2.0
#include "symbols/perfmap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symtab tab = {};
	struct symbol symbol;

	perfmap_parse(&tab, (const char *)data, size);
	symtab_find(&tab, 0x10, &symbol);
	symtab_release(&tab);
	return 0;
}
