/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest kernel that is made up on the spot. It has no page tables, and each structure's members
 * follow each other in the order of KERNEL_FIELDS, a word apiece.
 */
#ifndef LEARN_TOY_H
#define LEARN_TOY_H

#include "guest/regions.h"
#include "learn/flat.h"

#define TYPE_OF_FIELD(name, type, paths) type,

static inline void toy_init(struct kernel *kernel, const struct guest_arch *arch,
			    struct guest_ram *ram)
{
	static const char *const owners[] = { KERNEL_FIELDS(TYPE_OF_FIELD) };

	*kernel = (struct kernel){
		.arch = arch,
		.page_shift = 12,
		.stubs = g_array_new(false, false, sizeof(struct stub)),
		.regions = g_ptr_array_new(),
	};
	guest_space_init(&kernel->space, ram, &(struct guestcc_paging){ 0 }, arch->word);
	for (uint32_t i = 0, offset = 0; i < FIELD_COUNT; i++, offset += 8) {
		if (i && strcmp(owners[i], owners[i - 1]) != 0)
			offset = 0;
		kernel->types.fields[i] = (struct member){ offset, arch->word, true };
	}
}

static inline void toy_add_function(struct kernel *kernel, uint64_t addr, const char *name)
{
	struct stub stub = { addr };

	symtab_add_kallsym(&kernel->symbols, addr, 'T', name, NULL);
	g_strlcpy(stub.name, name, sizeof(stub.name));
	if (kernel->arch->is_stub(name))
		g_array_append_val(kernel->stubs, stub);
}

/* After the last function. All of the text is entry code too. */
static inline void toy_set_text(struct kernel *kernel, uint64_t start, uint64_t end)
{
	kernel->known[SYM_STEXT] = kernel->known[SYM_ENTRY_TEXT_START] = start;
	kernel->known[SYM_ETEXT] = kernel->known[SYM_ENTRY_TEXT_END] = end;
	symtab_add_end(&kernel->symbols, end);
	symtab_finish(&kernel->symbols);
	regions_add_image(kernel);
}

#endif
