/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file of any class and machine, held in memory: once open it needs no descriptor. */
#ifndef SYMBOLS_ELF_FILE_H
#define SYMBOLS_ELF_FILE_H

#include <gelf.h>

#include "symbols/symtab.h"

/* A PT_LOAD. @file_size is cut to what the file holds. */
struct elf_segment {
	uint64_t addr, size;
	uint64_t offset, file_size;
	bool executable;
};

/* A zeroed one is closed. */
struct elf_file {
	char *name; /* for messages */
	Elf *elf;
	GBytes *bytes;
	GElf_Ehdr header;
	struct build_id build_id;
	struct elf_segment *segments; /* in the file's order */
	unsigned int segment_count;
	struct symtab symtab; /* use elf_file_symtab() */
	bool symtab_loaded;
};

/* After a failure @file is closed. */
int elf_file_open(struct elf_file *file, const char *path, struct error *err);
/* The caller keeps @fd, and may close it. */
int elf_file_open_fd(struct elf_file *file, int fd, const char *name, struct error *err);
/* Takes a reference to @bytes, which must be writable: libelf patches headers in place. */
int elf_file_open_bytes(struct elf_file *file, GBytes *bytes, const char *name, struct error *err);
void elf_file_release(struct elf_file *file);

/* Addresses here are those of the file, as in struct frame's object_addr. */
const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t addr);
bool elf_file_addr_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *addr);
bool elf_file_offset_of_addr(const struct elf_file *file, uint64_t addr, uint64_t *offset);
/* The bytes from @addr to the end of its segment, or NULL. */
const uint8_t *elf_file_code(const struct elf_file *file, uint64_t addr, size_t *len);
/* The first segment's page: what "FILE@BASE" puts at BASE. */
uint64_t elf_file_base(const struct elf_file *file);
/* The first section called @name, or NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Adds .symtab and .dynsym to @tab, which the caller finishes. Returns how many name code. */
size_t elf_file_add_symbols(const struct elf_file *file, struct symtab *tab);
/* The file's own symbols, read on first use. */
const struct symtab *elf_file_symtab(struct elf_file *file);

#endif
