// SPDX-License-Identifier: GPL-2.0
#include "symbols/symbol_tables.h"

#include "base/cursor.h"
#include "symbols/elf_symbol.h"

#define DYNAMIC_MAX 8192
#define SYMTAB_BYTES_MAX (64 << 20) /* names can overlap, so the file's size is no bound */

void dynamic_read(struct dynamic *dynamic, const struct source *source, const struct elf_head *head)
{
	const Elf64_Phdr *segment = elf_head_segment(head, PT_DYNAMIC);
	uint8_t raw[DYNAMIC_MAX];
	struct cursor c = { raw, segment ? MIN(segment->p_filesz, sizeof(raw)) : 0 };
	uint64_t tag;

	*dynamic = (struct dynamic){};
	if (segment && !source_read(source, segment->p_offset, raw, c.len))
		return;
	dynamic->is_whole = true;
	while ((tag = cursor_uint(&c, head->word))) {
		uint64_t value = cursor_uint(&c, head->word);

		dynamic->needs_libraries |= tag == DT_NEEDED;
		if (tag == DT_SYMTAB)
			dynamic->symbols = value;
		else if (tag == DT_STRTAB)
			dynamic->strings = value;
		else if (tag == DT_STRSZ)
			dynamic->strings_size = value;
		else if (tag == DT_PLTGOT)
			dynamic->got = value;
		else if (tag == DT_HASH)
			dynamic->hash = value;
		else if (tag == DT_GNU_HASH)
			dynamic->gnu_hash = value;
		else if (tag == DT_VERSYM)
			dynamic->versions = value;
	}
}

bool symbol_table_load(struct symbol_table *table, const struct source *source,
		       const struct elf_head *head, const struct elf_sections *sections,
		       uint32_t type)
{
	table->head = head;
	table->is_full = type == SHT_SYMTAB;
	for (unsigned int i = 0; i < sections->count; i++) {
		const Elf64_Shdr *section = &sections->headers[i];

		if (section->sh_type != type || section->sh_link >= sections->count)
			continue;
		if (section_copy(source, head, section, &table->symbols))
			section_copy(source, head, &sections->headers[section->sh_link],
				     &table->strings);
		return true;
	}
	return false;
}

/* Nothing states the table's size, but every linker puts one of these right after it. */
static uint64_t dynsym_size(const struct dynamic *dynamic)
{
	const uint64_t others[] = { dynamic->strings, dynamic->hash, dynamic->gnu_hash,
				    dynamic->versions };
	uint64_t size = UINT64_MAX;

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		if (others[i] > dynamic->symbols)
			size = MIN(size, others[i] - dynamic->symbols);
	}
	return size;
}

void symbol_table_load_dynamic(struct symbol_table *table, const struct source *source,
			       const struct elf_head *head, const struct dynamic *dynamic)
{
	uint64_t symbols, strings;

	table->head = head;
	if (dynamic->symbols && elf_head_locate(head, dynamic->symbols, &symbols) &&
	    elf_head_locate(head, dynamic->strings, &strings) &&
	    section_copy_range(source, symbols, dynsym_size(dynamic), &table->symbols))
		section_copy_range(source, strings, dynamic->strings_size, &table->strings);
}

void symbol_table_release(struct symbol_table *table)
{
	excerpt_release(&table->symbols);
	excerpt_release(&table->strings);
}

static size_t entry_size(const struct symbol_table *table)
{
	return table->head->word == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool read_symbol(const struct symbol_table *table, uint64_t index, Elf64_Sym *symbol)
{
	struct cursor c = { .len = entry_size(table) };

	c.data = excerpt_at(&table->symbols, index * c.len, c.len);
	if (!c.data)
		return false;
	symbol->st_name = cursor_le32(&c);
	if (table->head->word == 4) {
		symbol->st_value = cursor_le32(&c);
		symbol->st_size = cursor_le32(&c);
	}
	symbol->st_info = cursor_u8(&c);
	symbol->st_other = cursor_u8(&c);
	symbol->st_shndx = cursor_le16(&c);
	if (table->head->word == 8) {
		symbol->st_value = cursor_le64(&c);
		symbol->st_size = cursor_le64(&c);
	}
	return true;
}

/* A hole reads as zeros, which must not pass for the end of a name. */
static const char *name_at(const struct excerpt *strings, uint64_t at)
{
	const char *name = (const char *)excerpt_at(strings, at, 1);
	size_t len = name ? strnlen(name, MIN(strings->size - at, SYMBOL_NAME_MAX)) : 0;

	return len && excerpt_at(strings, at, len + 1) && !name[len] ? name : NULL;
}

const char *symbol_table_get(const struct symbol_table *table, uint64_t index, Elf64_Sym *symbol)
{
	return read_symbol(table, index, symbol) ? name_at(&table->strings, symbol->st_name) : NULL;
}

static bool is_in_code(const struct elf_sections *sections, const Elf64_Sym *symbol)
{
	const Elf64_Shdr *section;

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
		return false;
	if (!sections->count)
		return true; /* its type tells */
	if (symbol->st_shndx >= sections->count)
		return false;
	section = &sections->headers[symbol->st_shndx];
	return section->sh_flags & SHF_EXECINSTR &&
	       symbol->st_value - section->sh_addr < section->sh_size;
}

bool symbol_table_add_to(const struct symbol_table *table, const struct elf_sections *sections,
			 struct symtab *tab)
{
	bool whole = table->strings.bytes && !table->symbols.holes && !table->strings.holes;
	Elf64_Sym symbol;

	for (uint64_t i = 0; i < table->symbols.size / entry_size(table); i++) {
		const char *name;

		if (symtab_bytes(tab) > SYMTAB_BYTES_MAX)
			break;
		if (!read_symbol(table, i, &symbol) || !is_in_code(sections, &symbol))
			continue;
		name = name_at(&table->strings, symbol.st_name);
		/* One without a size runs to the next, and only a whole .symtab has them all. */
		if (name && (symbol.st_size || (table->is_full && whole)))
			elf_symbol_add(tab, table->head->machine, &symbol, name);
	}
	return whole;
}

bool symbol_tables_add_debugdata(const struct source *source, const struct elf_head *head,
				 const struct elf_sections *sections, struct symtab *tab)
{
	const Elf64_Shdr *section = elf_sections_find(sections, ".gnu_debugdata");
	SCOPED(elf_sections) inner_sections = {};
	SCOPED(symbol_table) table = {};
	SCOPED(excerpt) packed = {};
	SCOPED(excerpt) file = {};
	struct elf_head inner_head;
	struct source inner;

	if (!section)
		return true;
	if (!section_copy(source, head, section, &packed) || packed.holes)
		return false;
	if (!section_unpack_debugdata(&packed, &file))
		return true;
	inner = source_in_memory(file.bytes, file.size);
	if (!elf_head_read(&inner_head, &inner))
		return true;
	elf_sections_read(&inner_sections, &inner_head, &inner);
	if (symbol_table_load(&table, &inner, &inner_head, &inner_sections, SHT_SYMTAB))
		symbol_table_add_to(&table, &inner_sections, tab);
	return true;
}

uint64_t symbol_table_address_of(const struct symbol_table *table, const char *name)
{
	Elf64_Sym symbol;

	for (uint64_t i = 0; i < table->symbols.size / entry_size(table); i++) {
		if (!g_strcmp0(symbol_table_get(table, i, &symbol), name))
			return symbol.st_value;
	}
	return 0;
}
