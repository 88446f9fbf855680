/* SPDX-License-Identifier: GPL-2.0 */
/* Copies of a kernel's /proc/kallsyms (or System.map) and /proc/modules. Pipes will do. */
#ifndef SYMBOLS_KALLSYMS_H
#define SYMBOLS_KALLSYMS_H

#include "symbols/symtab.h"

#define KALLSYMS_LINES_MAX 10000000

struct kernel_module {
	uint64_t start, size;
	char name[64];
};

/* Both fill and finish @tab. The caller keeps @fd. */
int kallsyms_load(struct symtab *tab, const char *path, struct error *err);
int kallsyms_load_fd(struct symtab *tab, int fd, const char *name, struct error *err);

/* Appends a struct kernel_module to @modules for each line. */
int kernel_modules_load(GArray *modules, const char *path, struct error *err);
int kernel_modules_load_fd(GArray *modules, int fd, const char *name, struct error *err);

#endif
