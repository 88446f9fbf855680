/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The headers of a little-endian ELF file of either class, from a source with holes, which libelf
 * cannot take. It is enough to tell which build a file is and which parts of it to copy.
 */
#ifndef FILES_ELFHEAD_H
#define FILES_ELFHEAD_H

#include <elf.h>

#include "files/source.h"

#define ELF_SEGMENTS_MAX 64

struct elf_head {
	unsigned int word; /* 4 or 8 */
	uint16_t machine;
	uint64_t entry;
	struct build_id build_id;
	Elf64_Phdr segments[ELF_SEGMENTS_MAX];
	unsigned int segment_count;
	uint64_t sections_at;
	unsigned int section_count, names_index;
};

struct elf_sections {
	Elf64_Shdr *headers;
	unsigned int count;
	struct excerpt names;
};

bool elf_head_read(struct elf_head *head, const struct source *source);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *elf_head_segment(const struct elf_head *head, uint32_t type);

/* Where @addr is in the file. Returns how many bytes of its segment are left from there, or 0. */
uint64_t elf_head_locate(const struct elf_head *head, uint64_t addr, uint64_t *offset);

/* Leaves @sections empty if they are missing. */
void elf_sections_read(struct elf_sections *sections, const struct elf_head *head,
		       const struct source *source);
void elf_sections_release(struct elf_sections *sections);

const char *elf_section_name(const struct elf_sections *sections, const Elf64_Shdr *section);

/* The first section of that name that has bytes in the file, or NULL. */
const Elf64_Shdr *elf_sections_find(const struct elf_sections *sections, const char *name);

#endif
