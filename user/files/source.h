/* SPDX-License-Identifier: GPL-2.0 */
/* One copy of a guest's file, of which any page may be missing. */
#ifndef FILES_SOURCE_H
#define FILES_SOURCE_H

#include "files/disks.h"

/* It has one of @memory and @fd, or one or both of @ram and @disk, of which RAM is the newer. */
struct source {
	uint64_t size;
	const uint8_t *memory;
	int fd; /* a host file, or -1 */
	const struct guest_file *ram;
	const struct disk_file *disk;
};

static inline struct source source_in_memory(const void *bytes, size_t size)
{
	return (struct source){ .size = size, .memory = bytes, .fd = -1 };
}

static inline struct source source_in_ram(const struct guest_file *file)
{
	return (struct source){
		.size = file->size ?: INT64_MAX,
		.fd = -1,
		.ram = file->read_page ? file : NULL,
	};
}

/* Fails if any of the bytes is missing. */
bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t len);

/* A part of a file, copied. Zeroed means none. */
struct excerpt {
	uint8_t *bytes; /* zeros where they are missing */
	uint64_t offset, size;
	uint8_t *holes; /* a flag for each page of the file that it touches; NULL if it is whole */
};

/* The caller has bounded @size. Fails if none of it is there. */
bool source_copy(const struct source *source, uint64_t offset, uint64_t size,
		 struct excerpt *excerpt);

/* The @len bytes at @at in the excerpt, or NULL if any is missing. */
const uint8_t *excerpt_at(const struct excerpt *excerpt, uint64_t at, uint64_t len);
void excerpt_release(struct excerpt *excerpt);

#endif
