/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A vmlinux that the user gives. It is taken, and @kernel->vmlinux and @kernel->slide set, only
 * if the guest's memory has its build id where the slide says that it must be.
 */
#ifndef GUEST_VMLINUX_H
#define GUEST_VMLINUX_H

#include "guest/kernel.h"

/* Finds the slide by @anchor, and if the file is taken gives @sink its symbols. */
bool vmlinux_read_symbols(struct kernel *kernel, struct elf_file *file,
			  const struct kallsyms_anchor *anchor, const struct symbol_sink *sink);

/* For a stripped file: finds the slide by the symbols that @kernel already has. */
void vmlinux_match(struct kernel *kernel, struct elf_file *file);

/* A section's bytes and link-time address. Sets nothing if it returns NULL. */
const void *vmlinux_section(const struct elf_file *file, const char *name, uint64_t *addr,
			    size_t *len);

#endif
