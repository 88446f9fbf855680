// SPDX-License-Identifier: GPL-2.0
#include "guest/vmlinux.h"

#include "guest/notes.h"

const void *vmlinux_section(const struct elf_file *file, const char *name, uint64_t *addr,
			    size_t *len)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf)
		return NULL;
	*addr = header.sh_addr;
	*len = data->d_size;
	return data->d_buf;
}

static bool take_with_slide(struct kernel *kernel, struct elf_file *file, uint64_t slide)
{
	struct build_id running = {};
	uint64_t notes;
	size_t len;

	if (!vmlinux_section(file, ".notes", &notes, &len) ||
	    !notes_find_build_id(&kernel->space, notes + slide, len, &running) ||
	    !build_id_matches(&running, &file->build_id))
		return false;
	kernel->vmlinux = file;
	kernel->slide = slide;
	return true;
}

/* As nm would have it. Up to 6.14, x86-64 numbers its per-CPU data from 0, and that does not slide. */
static void give_symbol(const struct kernel *kernel, const GElf_Sym *symbol, const char *name,
			const struct symbol_sink *sink)
{
	const struct elf_segment *segment = elf_file_segment(kernel->vmlinux, symbol->st_value);
	uint64_t addr = symbol->st_value;
	char type = 'd';
	GElf_Shdr header;

	if (!name || !*name ||
	    !gelf_getshdr(elf_getscn(kernel->vmlinux->elf, symbol->st_shndx), &header))
		return;
	if (header.sh_flags & SHF_EXECINSTR)
		type = GELF_ST_BIND(symbol->st_info) == STB_WEAK ? 'w' : 't';
	if (GELF_ST_BIND(symbol->st_info) != STB_LOCAL)
		type = g_ascii_toupper(type);
	if (header.sh_addr || (segment && segment->addr))
		addr += kernel->slide;
	sink->add(sink->ctx, addr, type, name, NULL);
}

bool vmlinux_read_symbols(struct kernel *kernel, struct elf_file *file,
			  const struct kallsyms_anchor *anchor, const struct symbol_sink *sink)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, ".symtab", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;
	uint64_t addr;

	for (const char *const *name = anchor->names; data && *name && !kernel->vmlinux; name++)
		if (symtab_address_of(elf_file_symtab(file), *name, &addr))
			take_with_slide(kernel, file, anchor->addr - addr);
	for (int i = 0; kernel->vmlinux && gelf_getsym(data, i, &symbol); i++)
		give_symbol(kernel, &symbol, elf_strptr(file->elf, header.sh_link, symbol.st_name),
			    sink);
	return kernel->vmlinux;
}

void vmlinux_match(struct kernel *kernel, struct elf_file *file)
{
	uint64_t text;
	size_t len;

	if (vmlinux_section(file, ".text", &text, &len))
		take_with_slide(kernel, file, kernel->known[SYM_STEXT] - text);
}
