/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol tables of a copy of an ELF file that may have holes. */
#ifndef SYMBOLS_SYMBOL_TABLES_H
#define SYMBOLS_SYMBOL_TABLES_H

#include "symbols/section.h"
#include "symbols/symtab.h"

struct symbol_table {
	const struct elf_head *head;
	struct excerpt symbols, strings;
	bool is_full; /* it lists every function, not only those that are exported */
};

/* What the dynamic segment says. Zero where it does not, or is missing. */
struct dynamic {
	uint64_t symbols, strings, strings_size, hash, gnu_hash, versions, got;
	bool is_whole, needs_libraries;
};

void dynamic_read(struct dynamic *dynamic, const struct source *source,
		  const struct elf_head *head);

/* The table of a @type, SHT_SYMTAB or SHT_DYNSYM. False if the file lists none. */
bool symbol_table_load(struct symbol_table *table, const struct source *source,
		       const struct elf_head *head, const struct elf_sections *sections,
		       uint32_t type);
/* .dynsym, where the section headers are missing. */
void symbol_table_load_dynamic(struct symbol_table *table, const struct source *source,
			       const struct elf_head *head, const struct dynamic *dynamic);
void symbol_table_release(struct symbol_table *table);

/* The name of a symbol that is here with all of its name, or NULL. */
const char *symbol_table_get(const struct symbol_table *table, uint64_t index, Elf64_Sym *symbol);

/* Zero if there is none of that name. */
uint64_t symbol_table_address_of(const struct symbol_table *table, const char *name);

/* Adds those that name code. Returns whether the table had no holes. */
bool symbol_table_add_to(const struct symbol_table *table, const struct elf_sections *sections,
			 struct symtab *tab);

/* Adds MiniDebugInfo's. False if the file has it and it is not all here. */
bool symbol_tables_add_debugdata(const struct source *source, const struct elf_head *head,
				 const struct elf_sections *sections, struct symtab *tab);

#endif
