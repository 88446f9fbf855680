// SPDX-License-Identifier: GPL-2.0
#include "perfdata/image.h"

#include "base/scoped.h"
#include "symbols/plt.h"

static void image_free(void *data)
{
	struct perf_image *image = data;

	elf_file_release(&image->own);
	elf_file_release(&image->kcore);
	symtab_release(&image->symtab);
	g_clear_pointer(&image->modules, g_array_unref);
	g_free(image->rejected);
	g_free(image);
}

void perf_images_init(struct perf_images *images, struct perf_machines *machines,
		      struct names *names, const struct notices *notices, const char *dir)
{
	*images = (struct perf_images){ machines, names, notices, dir };
	images->guest_dirs = g_hash_table_new(NULL, NULL);
	images->loaded = g_ptr_array_new_with_free_func(image_free);
}

void perf_images_release(struct perf_images *images)
{
	g_clear_pointer(&images->guest_dirs, g_hash_table_unref);
	g_clear_pointer(&images->loaded, g_ptr_array_unref);
}

static bool is_kernel_dso(const struct perf_dso *dso)
{
	return dso == &dso->machine->kernel;
}

/* Called with the lock held, as is all below that is static. */
static struct perf_image *image_of(struct perf_images *images, struct perf_dso *dso)
{
	if (dso->image)
		return dso->image;
	dso->image = g_new0(struct perf_image, 1);
	g_ptr_array_add(images->loaded, dso->image);
	if (is_kernel_dso(dso))
		perf_search_kernel(images, dso->machine, dso->image);
	else
		perf_search_program(images, dso, dso->image);
	return dso->image;
}

static const struct symtab *kallsyms_of(const struct perf_images *images,
					const struct perf_dso *dso)
{
	bool is_given = !dso->image->has_symtab && dso->machine->pid != PERF_HOST;

	return is_given ? &images->names->kallsyms : &dso->image->symtab;
}

/* Symbols that are in neither of the file's tables: NAME@plt, and those of MiniDebugInfo. */
static void add_other_symbols(struct perf_image *image)
{
	struct source source = source_in_memory(g_bytes_get_data(image->elf->bytes, NULL),
						g_bytes_get_size(image->elf->bytes));
	SCOPED(elf_sections) sections = {};
	SCOPED(symbol_table) dynsym = {};
	struct dynamic dynamic;
	struct elf_head head;
	struct plt plt = {};

	if (!elf_head_read(&head, &source))
		return;
	elf_sections_read(&sections, &head, &source);
	symbol_table_load(&dynsym, &source, &head, &sections, SHT_DYNSYM);
	dynamic_read(&dynamic, &source, &head);
	plt_load(&plt, &source, &sections, &dynsym, &dynamic, &image->symtab);
	symbol_tables_add_debugdata(&source, &head, &sections, &image->symtab);
}

static const struct symtab *symtab_of(const struct perf_images *images, struct perf_image *image)
{
	if (!image->has_symtab) {
		elf_file_add_symbols(image->elf, &image->symtab);
		add_other_symbols(image);
		perf_search_debug_symbols(images, image);
		symtab_finish(&image->symtab);
		image->has_symtab = true;
	}
	return &image->symtab;
}

static bool name_by(const struct symtab *tab, uint64_t addr, struct perf_location *found)
{
	struct symbol symbol;

	if (!symtab_find(tab, addr, &symbol))
		return false;
	found->function = symbol.name;
	found->function_offset = addr - symbol.start;
	return true;
}

static const char *listed_module(const struct perf_image *image, uint64_t addr)
{
	for (unsigned int i = 0; image->modules && i < image->modules->len; i++) {
		const struct kernel_module *module =
			&g_array_index(image->modules, struct kernel_module, i);

		if (addr - module->start < module->size)
			return module->name;
	}
	return NULL;
}

static void locate_in_kernel(struct perf_images *images, struct perf_machine *machine,
			     uint64_t addr, struct perf_location *found)
{
	const struct perf_map *map = perf_maps_find(machine->modules, addr);
	struct perf_image *image = image_of(images, &machine->kernel);
	const char *module = listed_module(image, addr);
	g_autofree char *bracketed = NULL;
	struct symbol symbol;

	*found = (struct perf_location){ &machine->kernel, machine->kernel.path, addr, addr };
	if (map) {
		found->dso = map->dso;
		found->object = map->dso->path;
		found->object_addr = addr - map->start;
	}
	if (map && map->dso->is_symbol) {
		found->function = map->dso->path;
		found->function_offset = addr - map->start;
	} else if (symtab_find(kallsyms_of(images, &machine->kernel), addr - image->symtab_bias,
			       &symbol)) {
		found->function = symbol.name;
		found->function_offset = addr - image->symtab_bias - symbol.start;
		if (symbol.module)
			module = symbol.module;
	} else if (image->elf) {
		name_by(elf_file_symtab(image->elf), addr - image->elf_bias, found);
	}
	if (!module && !map && !found->function && addr < machine->text_start)
		found->object = NULL;
	if (module && !map)
		found->object = g_intern_string(bracketed = g_strdup_printf("[%s]", module));
}

static void locate_in_process(struct perf_images *images, const struct perf_map *map, uint64_t addr,
			      struct perf_location *found)
{
	struct perf_image *image = image_of(images, map->dso);

	*found = (struct perf_location){ map->dso, map->dso->path, addr - map->bias,
					 addr - map->bias };
	if (image->elf && elf_file_addr_of_offset(image->elf, found->offset, &found->object_addr))
		name_by(symtab_of(images, image), found->object_addr, found);
}

/* Firmware, or a unikernel: all we have is what the user placed with --elf. */
static void locate_in_given(struct perf_images *images, uint64_t addr, struct perf_location *found)
{
	for (unsigned int i = 0; i < images->names->elf_count; i++) {
		struct given_elf *given = &images->names->elfs[i];

		if (given->placed &&
		    name_by(elf_file_symtab(&given->file), addr - given->bias, found)) {
			found->object = given->file.name;
			found->object_addr = addr - given->bias;
			return;
		}
	}
}

void perf_images_locate(struct perf_images *images, struct perf_machine *machine,
			const struct perf_maps *maps, bool is_kernel, uint64_t addr,
			struct perf_location *found)
{
	const struct perf_map *map = is_kernel ? NULL : perf_maps_find(maps, addr);

	*found = (struct perf_location){ .offset = addr, .object_addr = addr };
	g_mutex_lock(&images->lock);
	if (is_kernel)
		locate_in_kernel(images, machine, addr, found);
	else if (map)
		locate_in_process(images, map, addr, found);
	if (!map && !found->function && machine->pid != PERF_HOST && !machine->has_sideband)
		locate_in_given(images, addr, found);
	g_mutex_unlock(&images->lock);
}

const uint8_t *perf_images_code(struct perf_images *images, struct perf_dso *dso, uint64_t offset,
				size_t *len)
{
	const struct perf_image *image;
	const uint8_t *code;
	size_t size;

	g_mutex_lock(&images->lock);
	image = image_of(images, dso);
	g_mutex_unlock(&images->lock);
	if (is_kernel_dso(dso)) {
		code = image->kcore.elf ? elf_file_code(&image->kcore, offset, len) : NULL;
		return code || !image->elf ?
			       code :
			       elf_file_code(image->elf, offset - image->elf_bias, len);
	}
	code = image->elf ? g_bytes_get_data(image->elf->bytes, &size) : NULL;
	if (!code || offset >= size)
		return NULL;
	*len = size - offset;
	return code + offset;
}

static const char *remedy(const struct perf_dso *dso)
{
	if (dso->machine->pid == PERF_HOST)
		return is_kernel_dso(dso) ? "record with perf's --kcore" : "give --symfs or --elf";
	return is_kernel_dso(dso) ?
		       "give --guestkallsyms with a kcore beside it, --guestvmlinux or --guestmount" :
		       "give --guestmount or --elf";
}

void perf_images_explain(struct perf_images *images, struct perf_dso *dso)
{
	g_autoptr(GString) what = g_string_new(dso->path);
	struct perf_image *image;

	g_mutex_lock(&images->lock);
	image = image_of(images, dso);
	g_mutex_unlock(&images->lock);
	if (image->explained)
		return;
	image->explained = true;
	if (dso->machine->pid != PERF_HOST)
		g_string_append_printf(what, " of VM %d", dso->machine->pid);
	for (unsigned int i = 0; i < dso->build_id.len; i++)
		g_string_append_printf(what, "%s%02x", i ? "" : ", build id ",
				       dso->build_id.bytes[i]);
	if (image->rejected)
		g_string_append_printf(what, " (%s is another build)", image->rejected);
	if (image->elf || image->kcore.elf)
		notice(images->notices, "some code of %s is not in %s", what->str,
		       image->kcore.elf ? image->kcore.name : image->elf->name);
	else
		notice(images->notices, "code is missing for %s; %s", what->str, remedy(dso));
}

static uint64_t find_kernel_symbol(struct perf_images *images, struct perf_machine *machine,
				   const char *name)
{
	struct perf_image *image = image_of(images, &machine->kernel);
	uint64_t addr;

	if (symtab_address_of(kallsyms_of(images, &machine->kernel), name, &addr))
		return addr + image->symtab_bias;
	if (image->elf && symtab_address_of(elf_file_symtab(image->elf), name, &addr))
		return addr + image->elf_bias;
	return 0;
}

uint64_t perf_images_kernel_symbol(struct perf_images *images, struct perf_machine *machine,
				   const char *name)
{
	uint64_t addr;

	g_mutex_lock(&images->lock);
	addr = find_kernel_symbol(images, machine, name);
	g_mutex_unlock(&images->lock);
	return addr;
}

struct perf_machine *perf_images_guest(struct perf_images *images, int32_t pid)
{
	struct perf_machine *guest;
	uint64_t text;

	g_mutex_lock(&images->lock);
	guest = perf_machines_get(images->machines, pid);
	if (!guest->anchor && !guest->kernel.image &&
	    (text = find_kernel_symbol(images, guest, "_text")))
		perf_machine_place_kernel(guest, text);
	g_mutex_unlock(&images->lock);
	return guest;
}
