// SPDX-License-Identifier: GPL-2.0
#include "symbols/names.h"

#include <sys/stat.h>

/* Splits "FILE@BASE", unless the whole of it is a file's name. */
static int parse_place(char *spec, struct given_elf *given, uint64_t *base, struct error *err)
{
	char *at = strrchr(spec, '@');

	if (!at || g_file_test(spec, G_FILE_TEST_EXISTS))
		return 0;
	*at++ = '\0';
	given->placed = g_ascii_string_to_unsigned(at + (g_ascii_strncasecmp(at, "0x", 2) ? 0 : 2),
						   16, 0, UINT64_MAX, base, NULL);
	if (!given->placed)
		return fail(err, EINVAL,
			    "there is no file %s@%s, and '%s' is not an address in hexadecimal",
			    spec, at, at);
	return 0;
}

static int load_elf(struct names *names, const char *spec, struct error *err)
{
	struct given_elf *given = &names->elfs[names->elf_count++];
	g_autofree char *path = g_strdup(spec);
	uint64_t base = 0;
	int ret = parse_place(path, given, &base, err) ?: elf_file_open(&given->file, path, err);

	if (ret)
		return ret;
	if (!elf_file_symtab(&given->file)->functions)
		notice(&names->notices, "%s has no symbols; give a copy that is not stripped",
		       path);
	if (given->placed)
		given->bias = base - elf_file_base(&given->file);
	return 0;
}

/* Whether this kernel can choose its address at boot: CONFIG_RANDOMIZE_BASE, on x86 or arm64. */
static bool kernel_can_move(const struct symtab *tab)
{
	uint64_t addr;

	return symtab_address_of(tab, "kaslr_get_random_long", &addr) ||
	       symtab_address_of(tab, "kaslr_init", &addr) ||
	       symtab_address_of(tab, "kaslr_early_init", &addr);
}

static bool slide_of(const struct names *names, const char *symbol, uint64_t *slide)
{
	uint64_t linked, running;

	if (!symtab_address_of(&names->vmlinux->file.symtab, symbol, &linked) ||
	    !symtab_address_of(&names->kallsyms, symbol, &running))
		return false;
	*slide = running - linked;
	return true;
}

static int load_vmlinux(struct names *names, const char *spec, struct error *err)
{
	struct given_elf *given = names->vmlinux = &names->elfs[names->elf_count];
	int ret = load_elf(names, spec, err);
	uint64_t slide;

	if (ret || given->placed)
		return ret;
	given->placed =
		slide_of(names, "_stext", &given->bias) || !kernel_can_move(&given->file.symtab);
	if (slide_of(names, "start_kernel", &slide) && slide != given->bias)
		return fail(err, EINVAL, "%s and %s are of different kernels; give the guest's own",
			    given->file.name, names->options->kallsyms);
	return 0;
}

static int check_folder(const char *path, const char *option, struct error *err)
{
	struct stat st;

	if (path && (stat(path, &st) || !S_ISDIR(st.st_mode)))
		return fail(err, ENOTDIR, "%s: there is no directory %s", option, path);
	return 0;
}

static void prepare_host_files(struct names *names)
{
	const struct name_options *options = names->options;

	names->elf_paths = g_new0(char *, names->elf_count + 1);
	for (unsigned int i = 0; i < names->elf_count; i++)
		names->elf_paths[i] = names->elfs[i].file.name;
	host_files_init(&names->host, &(struct host_options){
					      .guestmount = options->guestmount,
					      .symfs = options->symfs,
					      .elfs = (const char *const *)names->elf_paths,
					      .debuginfod = options->debuginfod,
				      });
}

int names_load(struct names *names, const struct name_options *options,
	       const struct notices *notices, struct error *err)
{
	unsigned int count = options->elfs ? options->elfs->len : 0;
	int ret = check_folder(options->symfs, "--symfs", err) ?:
			  check_folder(options->guestmount, "--guestmount", err);

	*names = (struct names){
		.options = options,
		.notices = notices ? *notices : (struct notices){},
		.elfs = g_new0(struct given_elf, count + 1),
		.modules = g_array_new(false, false, sizeof(struct kernel_module)),
	};
	for (unsigned int i = 0; !ret && i < count; i++) {
		ret = load_elf(names, options->elfs->pdata[i], err);
		names->elfs[i].placed |= names->elfs[i].file.header.e_type == ET_EXEC;
	}
	if (!ret && options->kallsyms)
		ret = kallsyms_load(&names->kallsyms, options->kallsyms, err);
	symtab_address_of(&names->kallsyms, "_stext", &names->stext);
	if (!ret && options->modules)
		ret = kernel_modules_load(names->modules, options->modules, err);
	if (!ret && options->modules && !names->modules->len)
		notice(notices,
		       "%s is empty; if the guest has modules, copy /proc/modules with cat",
		       options->modules);
	if (!ret && options->vmlinux)
		ret = load_vmlinux(names, options->vmlinux, err);
	if (!ret)
		prepare_host_files(names);
	return ret;
}

struct elf_file *names_find_elf(struct names *names, const struct build_id *id)
{
	for (unsigned int i = 0; i < names->elf_count; i++)
		if (build_id_matches(&names->elfs[i].file.build_id, id))
			return &names->elfs[i].file;
	return NULL;
}

static void explain(struct names *names, struct given_elf *given, const char *why)
{
	if (!given->explained)
		notice(&names->notices, "%s %s", given->file.name, why);
	given->explained = true;
}

static bool holds_code_at(const struct given_elf *given, uint64_t addr)
{
	const struct elf_segment *segment = elf_file_segment(&given->file, addr);

	return segment && segment->executable;
}

/* @frame's object_addr as @given numbers it. A kernel's .text starts at _stext. */
static uint64_t address_in(const struct given_elf *given, const struct frame *frame)
{
	GElf_Shdr text;

	if (frame->flags & FRAME_FROM_STEXT && elf_file_section(&given->file, ".text", &text))
		return text.sh_addr + frame->object_addr;
	return frame->object_addr;
}

/* A frame whose build is known takes names from that build alone. */
static bool name_by_build_id(struct names *names, struct profile *profile, struct frame *frame)
{
	const struct object *object = profile_object(profile, frame->object);
	const char *file = basename(profile_string(profile, object->path));

	for (unsigned int i = 0; i < names->elf_count; i++) {
		struct given_elf *given = &names->elfs[i];
		uint64_t addr = address_in(given, frame);

		if (!build_id_matches(&given->file.build_id, &object->build_id)) {
			if (given == names->vmlinux ? frame->space == SPACE_GUEST_KERNEL &&
							      holds_code_at(given, addr) :
						      !strcmp(file, basename(given->file.name)))
				explain(names, given,
					"is another build than the one that ran; it names nothing there");
		} else if (symtab_name_frame(&given->file.symtab, addr, profile, frame, NULL)) {
			return true;
		}
	}
	return false;
}

/* Whether @given may be where @frame, of an unknown build, is; and at which of its addresses. */
static bool claims(struct names *names, struct given_elf *given, const char *path,
		   const struct frame *frame, uint64_t *addr)
{
	bool in_kernel = frame->space == SPACE_GUEST_KERNEL;

	if (given == names->vmlinux && !in_kernel)
		return false;
	if (given == names->vmlinux && frame->flags & FRAME_FROM_STEXT) {
		*addr = address_in(given, frame);
		return true;
	}
	if (given == names->vmlinux && !given->placed && !frame->name)
		explain(names, given,
			"may have been moved by KASLR, and nothing says where; add --guestkallsyms, or @ and the address of _text");
	if (*path == '/' && !in_kernel) {
		*addr = frame->object_addr;
		return !strcmp(basename(path), basename(given->file.name));
	}
	*addr = frame->addr - given->bias;
	return given->placed && holds_code_at(given, *addr - !!(frame->flags & FRAME_RETURN));
}

static void give_object(struct profile *profile, struct frame *frame, const char *path,
			uint64_t object_addr)
{
	if (frame->object)
		return;
	/* No build id: that would say we know what ran, when the user only told us. */
	frame->object =
		profile_add_object(profile, &(struct object){ profile_add_string(profile, path) });
	frame->object_addr = object_addr;
}

static bool name_by_address(struct names *names, struct profile *profile, struct frame *frame)
{
	const char *path = profile_string(profile, profile_object(profile, frame->object)->path);
	struct given_elf *owner = NULL;
	uint64_t owner_addr = 0, addr;

	for (unsigned int i = 0; i < names->elf_count; i++) {
		struct given_elf *given = &names->elfs[i];

		if (!claims(names, given, path, frame, &addr))
			continue;
		if (owner && !build_id_matches(&owner->file.build_id, &given->file.build_id)) {
			explain(names, given,
				"overlaps another file, and nothing says which ran; give one at a time, with --comm");
			return false;
		}
		if (!owner || given->file.symtab.functions > owner->file.symtab.functions) {
			owner = given;
			owner_addr = addr;
		}
	}
	if (!owner)
		return false;
	give_object(profile, frame, basename(owner->file.name), owner_addr);
	return symtab_name_frame(&owner->file.symtab, owner_addr, profile, frame, NULL);
}

static const struct kernel_module *module_at(const struct names *names, uint64_t addr)
{
	for (unsigned int i = 0; names->modules && i < names->modules->len; i++) {
		const struct kernel_module *module =
			&g_array_index(names->modules, struct kernel_module, i);

		if (addr - module->start < module->size)
			return module;
	}
	return NULL;
}

static bool name_by_kallsyms(struct names *names, struct profile *profile, struct frame *frame)
{
	struct symbol symbol = {};
	/* Counting from _stext makes a copy from another boot as good as one from this. */
	uint64_t addr = frame->flags & FRAME_FROM_STEXT && names->stext ?
				names->stext + frame->object_addr :
				frame->addr;
	bool named = symtab_name_frame(&names->kallsyms, addr, profile, frame, &symbol);
	const struct kernel_module *module = frame->object ? NULL : module_at(names, frame->addr);

	if (named && !symbol.module) {
		give_object(profile, frame, GUEST_KERNEL_OBJECT, frame->addr);
	} else if (named || module) {
		g_autofree char *path =
			g_strdup_printf("[%s]", named ? symbol.module : module->name);

		give_object(profile, frame, path, frame->addr - (module ? module->start : 0));
	}
	return named;
}

bool names_name_frame(struct names *names, struct profile *profile, struct frame *frame)
{
	bool build_known = profile_object(profile, frame->object)->build_id.len, named;

	if (build_known && name_by_build_id(names, profile, frame))
		return true;
	/* The kernel named this itself, which beats a file that nothing can be checked against. */
	if (frame->name && frame->space == SPACE_GUEST_KERNEL &&
	    (build_known || frame->flags & FRAME_FROM_STEXT))
		return false;
	named = (!build_known && frame->space <= SPACE_GUEST_KERNEL &&
		 name_by_address(names, profile, frame)) ||
		(frame->space == SPACE_GUEST_KERNEL && name_by_kallsyms(names, profile, frame));
	names->named_unchecked |= named;
	return named;
}

static struct binary *binary_of(struct names *names, const struct profile *profile,
				const struct frame *frame)
{
	const struct object *object = profile_object(profile, frame->object);
	const struct name_options *options = names->options;
	struct guest_file file = { .build_id = object->build_id };
	struct binary *binary;

	if (!options || frame->space != SPACE_GUEST_USER || !file.build_id.len)
		return NULL;
	if (frame->name && !options->guestmount && !options->symfs && !options->debuginfod &&
	    !names->elf_count)
		return NULL;
	if (!names->binaries)
		names->binaries = binaries_new(&names->host.opener, NULL, false);
	file.path = profile_string(profile, object->path);
	binary = binaries_find(names->binaries, &file);
	if (binary_is_wanting(binary))
		binary_load(binary, &file);
	return binary;
}

unsigned int names_add_frames(struct names *names, struct profile *profile,
			      const struct frame *frame, uint32_t ids[NAMES_FRAMES_MAX])
{
	struct binary *binary = binary_of(names, profile, frame);
	struct frame named = *frame;

	if (binary && binary_has_inlines(binary) && frame->flags & FRAME_INLINED)
		return 0; /* the frame above it has brought its own */
	/* A symbol table knows only the function that an inlined one is part of. */
	if (!(frame->flags & FRAME_INLINED))
		names_name_frame(names, profile, &named);
	if (binary && !(frame->flags & FRAME_INLINED))
		return binary_frames(binary, profile, &named, ids);
	ids[0] = profile_add_frame(profile, &named);
	return 1;
}

void names_release(struct names *names)
{
	binaries_free(names->binaries);
	host_files_release(&names->host);
	g_free(names->elf_paths);
	for (unsigned int i = 0; i < names->elf_count; i++)
		elf_file_release(&names->elfs[i].file);
	g_free(names->elfs);
	symtab_release(&names->kallsyms);
	g_clear_pointer(&names->modules, g_array_unref);
	*names = (struct names){};
}

void name_options_release(struct name_options *options)
{
	g_clear_pointer(&options->elfs, g_ptr_array_unref);
}
