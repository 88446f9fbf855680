/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names from the files that the user gives. names_load() opens them all, so the rest works in a
 * sandbox. They win over what a frame was called before, but a file never names another build.
 */
#ifndef SYMBOLS_NAMES_H
#define SYMBOLS_NAMES_H

#include "files/host.h"
#include "symbols/binary.h"
#include "symbols/elf_file.h"
#include "symbols/kallsyms.h"

#define NAMES_FRAMES_MAX BINARY_FRAMES_MAX /* a function and those inlined into it at one address */

struct name_options {
	GPtrArray *elfs; /* each "FILE" or "FILE@BASE"; may be NULL */
	const char *kallsyms, *vmlinux, *modules;
	const char *guestmount, *symfs;
	bool guest_code, debuginfod;
};

/* An --elf or the --guestvmlinux. */
struct given_elf {
	struct elf_file file;
	bool placed; /* its place in memory is known, so that it can name a bare address */
	uint64_t bias; /* then: the address in memory less the address in the file */
	bool explained; /* the user has heard why it names nothing */
};

/* A zeroed one names nothing. */
struct names {
	const struct name_options *options;
	struct notices notices;
	struct given_elf *elfs;
	unsigned int elf_count;
	struct given_elf *vmlinux; /* one of @elfs, or NULL */
	struct symtab kallsyms;
	uint64_t stext; /* by @kallsyms, or 0 */
	bool named_unchecked; /* a name has been given with no build id to vouch for it */
	GArray *modules; /* struct kernel_module; may be NULL */
	char **elf_paths;
	struct host_files host; /* opens what the options allow */
	struct binaries *binaries; /* found through @host, once a frame needs one */
};

/* @options must outlast @names. @notices may be NULL. */
int names_load(struct names *names, const struct name_options *options,
	       const struct notices *notices, struct error *err);

/*
 * Names @frame from its space, addr, flags and, where it has them, object and object_addr; gives
 * an object to one that had none. Returns false if no file knows the function.
 */
bool names_name_frame(struct names *names, struct profile *profile, struct frame *frame);

/*
 * Interns what @frame becomes with these names, outermost first, and returns how many frames that
 * is: one as a rule, more with inlined functions, none for a FRAME_INLINED that is out of date.
 * It also looks for user code's files by build id, which no sandbox allows: for every frame if an
 * option says where, else for nameless ones among the host's debug files.
 */
unsigned int names_add_frames(struct names *names, struct profile *profile,
			      const struct frame *frame, uint32_t ids[NAMES_FRAMES_MAX]);

/* The given file with this build id, or NULL. */
struct elf_file *names_find_elf(struct names *names, const struct build_id *id);

void names_release(struct names *names);
void name_options_release(struct name_options *options);

#endif
