/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The code and the symbols behind a recording's mappings. A file is used only if it has the build
 * id that was recorded, and a guest never gets the host's file merely because it has the same path.
 */
#ifndef PERFDATA_IMAGE_H
#define PERFDATA_IMAGE_H

#include "perfdata/machine.h"
#include "symbols/names.h"

/* Every function here may be called from any thread. */
struct perf_images {
	struct perf_machines *machines;
	struct names *names;
	const struct notices *notices;
	const char *dir; /* of the recording, or NULL */
	GHashTable *guest_dirs; /* a VMM's pid -> the directory of the guest's own recording */
	GPtrArray *loaded;
	GMutex lock;
};

struct perf_image {
	struct elf_file own; /* closed if @elf is one of the user's */
	struct elf_file *elf; /* a program, or a kernel's vmlinux; or NULL */
	char *rejected; /* a file that was there but of another build */
	struct symtab symtab; /* by the file's addresses; a kernel's kallsyms */
	bool is_guests_own; /* @elf is from a guestmount, where perf does not look */
	bool has_symtab, explained;
	unsigned int misses; /* how often a decoder has wanted its code in vain */

	/* Kernels only. */
	struct elf_file kcore;
	uint64_t elf_bias, symtab_bias;
	GArray *modules; /* struct kernel_module */
};

/* What is at an address. */
struct perf_location {
	struct perf_dso *dso; /* NULL if nothing is mapped there */
	const char *object; /* the path, or a kernel module's name */
	uint64_t offset; /* in the file; in a kernel, the address itself */
	uint64_t object_addr;
	const char *function; /* mangled, or NULL */
	uint64_t function_offset;
};

void perf_images_init(struct perf_images *images, struct perf_machines *machines,
		      struct names *names, const struct notices *notices, const char *dir);
void perf_images_release(struct perf_images *images);

/* @maps is the address space of a user address, and is ignored for a kernel's. */
void perf_images_locate(struct perf_images *images, struct perf_machine *machine,
			const struct perf_maps *maps, bool is_kernel, uint64_t addr,
			struct perf_location *found);

/* The bytes from @offset on, as perf_location counts offsets, or NULL. TEXT_POKE is not applied. */
const uint8_t *perf_images_code(struct perf_images *images, struct perf_dso *dso, uint64_t offset,
				size_t *len);
/* Says once what is missing for @dso, and how to supply it. */
void perf_images_explain(struct perf_images *images, struct perf_dso *dso);

/* Makes the guest if it is new, and learns where its kernel starts if no record says. */
struct perf_machine *perf_images_guest(struct perf_images *images, int32_t pid);

/* Zero if the kernel has no such symbol. */
uint64_t perf_images_kernel_symbol(struct perf_images *images, struct perf_machine *machine,
				   const char *name);

#define PERF_CACHE_NAME ".debug"

/* Where a build-id cache has this program, for g_free(). */
char *perf_cache_path(const struct build_id *id);

/* For image.c, from search.c: these fill in a new image. */
void perf_search_program(struct perf_images *images, const struct perf_dso *dso,
			 struct perf_image *image);
void perf_search_debug_symbols(const struct perf_images *images, struct perf_image *image);
void perf_search_kernel(struct perf_images *images, const struct perf_machine *machine,
			struct perf_image *image);

#endif
