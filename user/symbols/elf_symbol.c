// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_symbol.h"

static enum symbol_rank rank_of(const Elf64_Sym *sym)
{
	if (ELF64_ST_TYPE(sym->st_info) == STT_NOTYPE)
		return SYMBOL_LABEL;
	if (ELF64_ST_TYPE(sym->st_info) != STT_FUNC && ELF64_ST_TYPE(sym->st_info) != STT_GNU_IFUNC)
		return SYMBOL_DATA;
	if (ELF64_ST_BIND(sym->st_info) == STB_WEAK)
		return SYMBOL_WEAK;
	return ELF64_ST_BIND(sym->st_info) == STB_LOCAL ? SYMBOL_LOCAL : SYMBOL_GLOBAL;
}

bool elf_symbol_add(struct symtab *tab, uint16_t machine, const Elf64_Sym *sym, const char *name)
{
	g_autofree char *bare = NULL;
	struct symbol symbol = { sym->st_value, sym->st_size, name, .rank = rank_of(sym) };

	/* '$' starts Arm's marks for code and data; __pfx_ is padding in Linux. */
	if (!name || !*name || *name == '$' || !strncmp(name, "__pfx_", 6))
		return false;
	if (machine == EM_ARM && symbol.rank > SYMBOL_LABEL)
		symbol.start &= ~1ULL; /* the bit says Thumb */
	/* .symtab spells out the version that .dynsym keeps apart: "name@@GLIBC_2.34". */
	if (strchr(name, '@'))
		symbol.name = bare = g_strndup(name, MIN(strcspn(name, "@"), SYMBOL_NAME_MAX));
	symtab_add(tab, &symbol);
	return symbol.rank != SYMBOL_DATA;
}
