// SPDX-License-Identifier: GPL-2.0
/* The guest's loaded modules (include/linux/module.h). */
#include "base/cursor.h"
#include "guest/notes.h"
#include "guest/regions.h"

#define MODULES_MAX 2048
#define MODULE_SYMBOLS_MAX 500000
#define MODULE_SYMBOL_BYTES_MAX (16U << 20)
#define MODULE_NOTES_MAX 8
#define MODULE_STATE_UNFORMED 3

struct module_symbol {
	uint64_t addr;
	uint32_t name;
	char type;
};

/* Before 5.2 there is no table of types: the letter is in st_info, or from 5.0 in st_size. */
static struct module_symbol take_symbol(struct cursor *c, unsigned int word)
{
	struct module_symbol symbol = { .name = cursor_le32(c) };
	uint64_t size, info;

	if (word == 8) {
		info = cursor_le32(c) & 0xff;
		symbol.addr = cursor_le64(c);
		size = cursor_le64(c);
	} else {
		symbol.addr = cursor_le32(c);
		size = cursor_le32(c);
		info = cursor_le32(c) & 0xff;
	}
	symbol.type = g_ascii_isalpha(info) ? info : size;
	return symbol;
}

/* While a module starts, its table is in memory that is then freed: see that it has not moved. */
static bool read_symbols(struct kernel *kernel, struct region *region, bool tell_observer)
{
	unsigned int word = kernel->arch->word, size = word == 8 ? 24 : 16;
	uint64_t table = read_field(kernel, region->owner, MODULE_KALLSYMS);
	uint64_t count = MIN(read_field(kernel, table, MOD_SYMTAB_COUNT), MODULE_SYMBOLS_MAX);
	uint64_t strings = read_field(kernel, table, MOD_STRTAB);
	g_autofree char *types =
		!has_field(kernel, MOD_TYPETAB) ?
			NULL :
			guest_copy(&kernel->space, read_field(kernel, table, MOD_TYPETAB), count);
	g_autofree uint8_t *entries =
		guest_copy(&kernel->space, read_field(kernel, table, MOD_SYMTAB), count * size);
	struct cursor c = { entries, entries ? count * size : 0 };
	int64_t limit = guest_ram_work(kernel->space.ram) + WORK_PER_REFRESH;

	for (uint64_t i = 0; cursor_left(&c); i++) {
		struct module_symbol symbol = take_symbol(&c, word);
		bool inside = symbol.addr - region->rows.start < region->rows.len;
		char name[512], type = types ? types[i] : symbol.type;

		if (guest_ram_work(kernel->space.ram) > limit ||
		    symtab_bytes(&region->own_symbols) > MODULE_SYMBOL_BYTES_MAX)
			return false;
		if (!inside && !tell_observer)
			continue;
		guest_string(&kernel->space, strings + symbol.name, name, sizeof(name));
		if (*name && tell_observer)
			kernel->observer->add(kernel->observer->ctx, symbol.addr, type, name,
					      region->name);
		if (*name && inside)
			symtab_add_kallsym(&region->own_symbols, symbol.addr, type, name, NULL);
	}
	guest_ram_refresh(kernel->space.ram);
	return read_field(kernel, region->owner, MODULE_KALLSYMS) == table &&
	       !guest_faulted(&kernel->space);
}

/* Returns the address of the id in the module's own memory, or 0. */
static uint64_t read_build_id(struct kernel *kernel, uint64_t module, struct build_id *id)
{
	uint64_t notes = read_field(kernel, module, MODULE_NOTES), at = 0;
	uint64_t count = MIN(read_field(kernel, notes, NOTES_COUNT), MODULE_NOTES_MAX);

	for (uint64_t i = 0; i < count && !at; i++) {
		uint64_t note =
			notes + offset_of(kernel, NOTES_ATTRS) + i * size_of(kernel, NOTE_SELF);

		at = notes_find_build_id(&kernel->space, read_field(kernel, note, NOTE_DATA),
					 read_field(kernel, note, NOTE_SIZE), id);
	}
	guest_faulted(&kernel->space);
	return at;
}

/* The canaries say that this very module is loaded, and that its code is still here. */
static void add_text(struct kernel *kernel, uint64_t module, enum field base, enum field size)
{
	struct guestcc_canary place = regions_canary(kernel, module + offset_of(kernel, base));
	struct region *region = regions_prepare(kernel, read_field(kernel, module, base),
						read_field(kernel, module, size), module);
	uint64_t name = module + offset_of(kernel, MODULE_NAME);

	if (!region)
		return;
	region->canaries[0] = place;
	region->canaries[1] =
		regions_canary(kernel, read_build_id(kernel, module, &region->build_id) ?: name);
	guest_string(&kernel->space, name, region->name,
		     MIN(sizeof(region->name), size_of(kernel, MODULE_NAME)));
	if (!read_symbols(kernel, region, kernel->observer && base == MODULE_TEXT)) {
		region_free(region);
		return;
	}
	kernel->arch->make_extra_rules(kernel, region, module);
	regions_commit(kernel, region);
}

bool modules_add_regions(struct kernel *kernel)
{
	struct list_walk walk = LIST_WALK(kernel->known[SYM_MODULES], MODULES_MAX);
	int64_t limit = guest_ram_work(kernel->space.ram) + WORK_PER_REFRESH;
	uint64_t module;

	if (!walk.head || !has_field(kernel, MODULE_LIST))
		return true;
	while (guest_ram_work(kernel->space.ram) < limit &&
	       (module = kernel_list_next(kernel, &walk, MODULE_LIST))) {
		if (read_field(kernel, module, MODULE_STATE) >= MODULE_STATE_UNFORMED)
			continue;
		add_text(kernel, module, MODULE_TEXT, MODULE_TEXT_SIZE);
		add_text(kernel, module, MODULE_INIT, MODULE_INIT_SIZE);
	}
	return !walk.broken;
}
