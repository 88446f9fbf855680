/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_ELF_SYMBOL_H
#define SYMBOLS_ELF_SYMBOL_H

#include <elf.h>

#include "symbols/symtab.h"

/* Adds a symbol that lies in code, unless it is a mere mark. Returns whether it names any. */
bool elf_symbol_add(struct symtab *tab, uint16_t machine, const Elf64_Sym *sym, const char *name);

#endif
