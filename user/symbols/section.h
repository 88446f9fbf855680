/* SPDX-License-Identifier: GPL-2.0 */
/* Bounded copies of the parts of an ELF file. */
#ifndef SYMBOLS_SECTION_H
#define SYMBOLS_SECTION_H

#include "base/scoped.h"
#include "files/elfhead.h"

#define SECTION_MAX (48 << 20) /* a larger one counts as missing */

bool section_copy_range(const struct source *source, uint64_t offset, uint64_t size,
			struct excerpt *excerpt);

/* Inflates a section that has SHF_COMPRESSED. @section may be NULL. */
bool section_copy(const struct source *source, const struct elf_head *head,
		  const Elf64_Shdr *section, struct excerpt *excerpt);

/* The ELF file that .gnu_debugdata holds, known as MiniDebugInfo. */
bool section_unpack_debugdata(const struct excerpt *packed, struct excerpt *file);

#endif
