// SPDX-License-Identifier: GPL-2.0
/* The input as a kallsyms, a list of modules, an ELF file and a mangled name. */
#include <sys/mman.h>

#include "base/io.h"
#include "base/scoped.h"
#include "symbols/demangle.h"
#include "symbols/names.h"

static void use_elf(struct elf_file *file)
{
	SCOPED(profile) profile = {};
	struct frame frame = {};
	const uint8_t *code;
	size_t len;

	symtab_name_frame(elf_file_symtab(file), file->header.e_entry, &profile, &frame, NULL);
	code = elf_file_code(file, file->header.e_entry, &len);
	if (code)
		hash_bytes(code, len);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GArray) modules = g_array_new(false, false, sizeof(struct kernel_module));
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	g_autofree char *name = g_strndup((const char *)data, size);
	SCOPED_FD fd = memfd_create("symbols", 0);
	SCOPED(elf_file) file = {};
	SCOPED(symtab) tab = {};
	char buf[DEMANGLED_MAX];
	struct symbol symbol;
	struct error err;

	if (write_full(fd, data, size))
		return 0;
	lseek(fd, 0, SEEK_SET);
	if (!kallsyms_load_fd(&tab, fd, "input", &err))
		symtab_find(&tab, 0xffffffff81000010, &symbol);
	lseek(fd, 0, SEEK_SET);
	kernel_modules_load_fd(modules, fd, "input", &err);
	if (!elf_file_open_bytes(&file, bytes, "input", &err))
		use_elf(&file);
	demangle(name, buf);
	return 0;
}
