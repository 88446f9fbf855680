// SPDX-License-Identifier: GPL-2.0
#include "guest/kernel.h"

#include <stdio.h>

#include "guest/notes.h"
#include "guest/regions.h"
#include "guest/task.h"
#include "guest/vmlinux.h"

#define STUBS_MAX 256
#define SYMBOL_BYTES_MAX (64U << 20) /* a name can be hundreds of times as long as its tokens */

#define KERNEL_SYMBOL_NAME(id, name) [id] = (name),
static const char *const known_names[] = { KERNEL_SYMBOLS(KERNEL_SYMBOL_NAME) };

struct intake {
	struct kernel *kernel;
	uint32_t lengths[256]; /* of the known names, by first letter: spares most a comparison */
};

static void note_known(struct intake *intake, uint64_t addr, const char *name)
{
	struct kernel *kernel = intake->kernel;

	if (!(intake->lengths[(uint8_t)*name] >> strlen(name) % 32 & 1))
		return;
	for (size_t i = 0; i < SYM_COUNT; i++)
		if (name[2] == known_names[i][2] && !kernel->known[i] &&
		    !strcmp(name, known_names[i]))
			kernel->known[i] = addr;
	if (g_strv_contains(kernel->arch->anchor_names, name))
		kernel->anchors[!!kernel->anchors[0]] = addr;
}

static void add_symbol(void *ctx, uint64_t addr, char type, const char *name, const char *module)
{
	struct intake *intake = ctx;
	struct kernel *kernel = intake->kernel;
	bool is_code = strchr("TtWw", type);

	if (kernel->observer)
		kernel->observer->add(kernel->observer->ctx, addr, type, name, NULL);
	note_known(intake, addr, name);
	/* Data lies outside the regions, where nothing is looked up. */
	if (!is_code || symtab_bytes(&kernel->symbols) > SYMBOL_BYTES_MAX)
		return;
	symtab_add_kallsym(&kernel->symbols, addr, type, name, NULL);
	if (kernel->arch->is_stub(name) && kernel->stubs->len < STUBS_MAX) {
		struct stub stub = { addr };

		g_strlcpy(stub.name, name, sizeof(stub.name));
		g_array_append_val(kernel->stubs, stub);
	}
}

static int learn_symbols(struct kernel *kernel, uint64_t anchor, struct elf_file *vmlinux,
			 struct error *err)
{
	struct kallsyms_anchor wanted = { anchor, kernel->arch->anchor_names,
					  kernel->arch->anchor_slack };
	struct intake intake = { kernel };
	struct symbol_sink sink = { add_symbol, &intake };
	int ret = 0;

	for (size_t i = 0; i < SYM_COUNT; i++)
		intake.lengths[(uint8_t)*known_names[i]] |= 1U << strlen(known_names[i]) % 32;
	for (const char *const *name = wanted.names; *name; name++)
		intake.lengths[(uint8_t) * *name] |= 1U << strlen(*name) % 32;
	if (!vmlinux || !vmlinux_read_symbols(kernel, vmlinux, &wanted, &sink))
		ret = guest_kallsyms_read(&kernel->space, &wanted, &sink, kernel->canaries, err);
	if (symtab_bytes(&kernel->symbols) > SYMBOL_BYTES_MAX)
		return fail(err, EBADMSG, "its kernel's symbols take more than %u MiB",
			    SYMBOL_BYTES_MAX >> 20);
	symtab_finish(&kernel->symbols);
	if (ret)
		return ret;
	if (!regions_add_image(kernel))
		return fail(err, EBADMSG,
			    "its kernel's symbol table does not say where the code is");
	if (vmlinux && !kernel->vmlinux)
		vmlinux_match(kernel, vmlinux);
	return 0;
}

/* The build id is the best canary there is. */
static void learn_identity(struct kernel *kernel)
{
	uint64_t notes = kernel->known[SYM_START_NOTES], at;
	size_t len = kernel->known[SYM_STOP_NOTES] - notes;
	char banner[128];

	kernel_file_section(kernel, ".notes", &notes, &len);
	at = notes_find_build_id(&kernel->space, notes, len, &kernel->build_id);
	if (at) {
		kernel->canaries[0] =
			(struct guestcc_canary){ at, guest_uint(&kernel->space, at, 8) };
		kernel->canaries[1] = (struct guestcc_canary){};
	}
	guest_string(&kernel->space, kernel->known[SYM_LINUX_BANNER], banner, sizeof(banner));
	sscanf(banner, "Linux version %64s", kernel->release);
}

/* Returns NULL, or why there are none. */
static const char *learn_types(struct kernel *kernel)
{
	uint64_t gva = kernel->known[SYM_START_BTF];
	size_t len = kernel->known[SYM_STOP_BTF] - gva;
	const void *in_file = kernel_file_section(kernel, ".BTF", &gva, &len);
	g_autofree void *in_ram = NULL;

	if (!kernel->known[SYM_INIT_TASK] && !kernel->known[SYM_ENTRY_TASK])
		return "lists no data symbols (CONFIG_KALLSYMS_ALL)";
	if (!in_file && !gva)
		return "has no BTF (CONFIG_DEBUG_INFO_BTF)";
	if (!in_file && len <= BTF_BYTES_MAX)
		in_ram = guest_copy(&kernel->space, gva, len);
	if (!in_file && !in_ram)
		return "has BTF that cannot be read";
	if (!kernel_types_parse(&kernel->types, in_file ?: in_ram, len))
		return "has damaged BTF";
	return task_make_recipe(kernel) ? NULL : "has BTF that does not describe its tasks";
}

static void say_what_is_missing(const struct kernel *kernel, const char *no_types,
				const struct kernel_options *options)
{
	const char *no_tables =
		kernel->has_tables || kernel->frame_pointers ? NULL : kernel->no_tables;
	const char *cure = kernel->vmlinux ? "\"pahole -J\" adds BTF to a vmlinux" :
					     "--guestvmlinux supplies what is missing";

	if (options->vmlinux && !kernel->vmlinux)
		notice(options->notices, "%s is not the build that the guest runs, and is not used",
		       options->vmlinux->name);
	if (no_types && no_tables)
		notice(options->notices,
		       "no kernel stacks, processes or modules: the kernel %s; %s", no_types, cure);
	else if (no_types)
		notice(options->notices, "no processes or modules: the kernel %s; %s", no_types,
		       cure);
	else if (no_tables)
		notice(options->notices,
		       "no kernel stacks: the kernel has no frame pointers and %s; %s", no_tables,
		       cure);
}

int kernel_learn(struct kernel *kernel, struct guest_ram *ram, const struct guestcc_cpu *cpu,
		 const struct kernel_options *options, struct error *err)
{
	const struct guest_arch *arch = guest_arch_for(&cpu->paging);
	struct guestcc_paging paging = cpu->paging;
	uint64_t anchor = arch ? arch->anchor(cpu) : 0;
	const char *no_types;
	int ret;

	*kernel = (struct kernel){
		.arch = arch,
		.page_shift = 12,
		.learnt_by = anchor,
		.cpu_anchor = cpu->anchor,
		.observer = options->observer,
		.stubs = g_array_new(false, false, sizeof(struct stub)),
		.regions = g_ptr_array_new(),
	};
	if (!anchor)
		return fail(err, ENOENT, "it is not Linux");
	arch->reveal_kernel(ram, &paging, &anchor);
	guest_space_init(&kernel->space, ram, &paging, arch->word);
	ret = learn_symbols(kernel, anchor, options->vmlinux, err);
	if (ret)
		return ret;
	arch->settle(kernel);
	learn_identity(kernel);
	no_types = learn_types(kernel);
	arch->make_rules(kernel);
	say_what_is_missing(kernel, no_types, options);
	guest_faulted(&kernel->space);
	return 0;
}

void kernel_release(struct kernel *kernel)
{
	for (guint i = 0; kernel->regions && i < kernel->regions->len; i++)
		region_free(kernel->regions->pdata[i]);
	g_clear_pointer(&kernel->regions, g_ptr_array_unref);
	g_clear_pointer(&kernel->stubs, g_array_unref);
	symtab_release(&kernel->symbols);
}

bool kernel_ran_on(const struct kernel *kernel, const struct guestcc_cpu *cpu)
{
	uint64_t anchor = kernel->arch->anchor(cpu);

	return guest_arch_for(&cpu->paging) == kernel->arch && anchor &&
	       (anchor == kernel->learnt_by ||
		anchor - kernel->anchors[0] <= kernel->arch->anchor_slack ||
		anchor - kernel->anchors[1] <= kernel->arch->anchor_slack);
}

bool kernel_canaries_hold(struct kernel *kernel, const struct guestcc_canary *canaries)
{
	bool hold = true;

	guest_faulted(&kernel->space);
	for (int i = 0; i < GUESTCC_CANARIES && canaries[i].gva; i++)
		hold &= guest_uint(&kernel->space, canaries[i].gva, 8) == canaries[i].value;
	return !guest_faulted(&kernel->space) && hold;
}

const void *kernel_file_section(const struct kernel *kernel, const char *name, uint64_t *gva,
				size_t *len)
{
	const void *bytes =
		kernel->vmlinux ? vmlinux_section(kernel->vmlinux, name, gva, len) : NULL;

	if (bytes)
		*gva += kernel->slide;
	return bytes;
}

/* Loops are caught by Brent's method. */
uint64_t kernel_list_next(struct kernel *kernel, struct list_walk *walk, enum field link)
{
	guest_faulted(&kernel->space);
	walk->link = guest_word(&kernel->space, walk->link);
	walk->broken = guest_faulted(&kernel->space) || !has_field(kernel, link);
	if (walk->broken || !walk->link || walk->link == walk->head)
		return 0;
	walk->broken = !walk->left-- || walk->link == walk->seen;
	if (!(walk->steps & (walk->steps + 1)))
		walk->seen = walk->link;
	walk->steps++;
	return walk->broken ? 0 : walk->link - offset_of(kernel, link);
}
