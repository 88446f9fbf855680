// SPDX-License-Identifier: GPL-2.0
#include "learn/saved.h"

static uint64_t register_of(const char *dump, const char *name)
{
	const char *at = strstr(dump, name);

	return at ? strtoull(at + strlen(name), NULL, 16) : 0;
}

bool saved_guest_open(struct saved_guest *guest, const char *path)
{
	g_autofree char *regs_path = g_strconcat(path, ".regs", NULL), *dump = NULL;
	struct guest_space space;

	*guest = (struct saved_guest){ .file = g_mapped_file_new(path, true, NULL) };
	if (!guest->file || !g_file_get_contents(regs_path, &dump, NULL, NULL))
		return false;
	flat_ram_init(&guest->ram, g_mapped_file_get_contents(guest->file), 0,
		      g_mapped_file_get_length(guest->file));
	guest->cpu.paging = (struct guestcc_paging){ register_of(dump, "CR3="),
						     .mode = GUESTCC_PAGING_X86_4LEVEL };
	guest->cpu.vectors = register_of(dump, "IDT=");
	guest_space_init(&space, &guest->ram.ram, &guest->cpu.paging, 8);
	return guest_read(&space, guest->cpu.vectors, guest->cpu.first_vector,
			  sizeof(guest->cpu.first_vector));
}

void saved_guest_release(struct saved_guest *guest)
{
	flat_ram_release(&guest->ram);
	g_clear_pointer(&guest->file, g_mapped_file_unref);
}

static void add_line(void *said, const char *line)
{
	g_string_append_printf(said, "%s\n", line);
}

int saved_guest_learn(struct saved_guest *guest, struct elf_file *vmlinux, struct kernel *kernel,
		      GString *said)
{
	struct kernel_options options = { vmlinux, .notices = &(struct notices){ add_line, said } };
	g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func((GDestroyNotify)region_free);
	struct error err;
	bool broken;
	int ret;

	guest_ram_refresh(&guest->ram.ram);
	ret = kernel_learn(kernel, &guest->ram.ram, &guest->cpu, &options, &err);
	if (ret)
		add_line(said, err.text);
	else if (regions_refresh(kernel, gone, &broken), broken)
		add_line(said, "a list is broken");
	return ret;
}

uint8_t *saved_guest_at(struct saved_guest *guest, struct kernel *kernel, uint64_t gva)
{
	uint64_t gpa = 0;

	guest_translate(&kernel->space, gva, &gpa);
	return guest->ram.bytes + gpa;
}
