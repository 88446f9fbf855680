// SPDX-License-Identifier: GPL-2.0
/* A guest's ELF file, whole and with holes. Its DWARF is left to the jail. */
#include "files/fake_ram.h"
#include "symbols/contents.h"

static void load(const struct source *source)
{
	SCOPED(contents) contents = {};
	struct elf_head head;
	struct symbol symbol;
	uint64_t start;

	if (!elf_head_read(&head, source))
		return;
	contents_take(&contents, source, &head);
	contents_finish(&contents);
	for (uint64_t at = 0; at < 8192; at += 13) {
		uint64_t addr = contents.layout.segments[0].addr + at;

		contents_rule(&contents, addr);
		cfi_function(&contents.eh_frame, addr, &start);
		symtab_find(&contents.symbols, addr, &symbol);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_ram ram = { (const char *)data, size, 60, size };
	struct guest_file file = fake_ram_file(&ram, "/program");
	struct source whole = source_in_memory(data, size), part = source_in_ram(&file);

	load(&whole);
	load(&part);
	return 0;
}
