/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A guest's programs and libraries: the unwind rule and the names for an address in one. Addresses
 * are those of the ELF file. A binary that no source supplies has neither rules nor names.
 */
#ifndef SYMBOLS_BINARY_H
#define SYMBOLS_BINARY_H

#include "files/guest_file.h"
#include "files/opener.h"
#include "profile/profile.h"

struct binaries;
struct binary;

/*
 * @live is for a caller that has samples to keep up with: loading takes a bounded share of time,
 * and is retried. Lines on how to get more names go to @notices. Both pointers are kept.
 */
struct binaries *binaries_new(struct opener *opener, const struct notices *notices, bool live);
void binaries_free(struct binaries *set);

/* The set's way to files, with the disks that it has open. */
struct files *binaries_files(struct binaries *set);

/* Closes the VM's disks and frees its binaries. */
void binaries_forget_vm(struct binaries *set, uint32_t vm);

/*
 * The VM's binary with @file's build id, or without one, of that very inode. It reads no more than
 * a new file's header, from RAM, and never fails. The result lasts as long as the VM is not forgotten.
 */
struct binary *binaries_find(struct binaries *set, const struct guest_file *file);

/*
 * Whether binary_load() is due: the binary is new, or was emptied to bound memory, or has parts
 * missing and was last tried a while ago. Cheap enough to ask for each frame.
 */
bool binary_is_wanting(struct binary *binary);

/* Copies what unwinding and naming need, from every source. Nothing of @file is kept. */
void binary_load(struct binary *binary, const struct guest_file *file);

/* As binary_load(), for an image that is whole in memory, such as the vDSO. */
void binary_load_image(struct binary *binary, const void *image, size_t size);

/* Changes whenever a load has changed the answers below, so that copies of them can be dropped. */
uint32_t binary_version(const struct binary *binary);

/* The address of the code at @offset in the file, or @offset itself if nothing says. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);

/*
 * The rule for the code at @addr, valid until the next call on the set. NULL means that no table
 * covers it, so that the frame pointer is worth a try; where a table may be missing, the rule is
 * GUESTCC_RULE_STOP.
 */
const struct guestcc_rule *binary_rule(struct binary *binary, uint64_t addr);

#define BINARY_FRAMES_MAX 32

/*
 * Names @frame, of which all but the name is filled in, and adds it to @profile, followed by the
 * functions inlined at that place, outermost first. Returns how many @ids it gave, at least one.
 * Far slower than a hash table: keep the answer.
 */
unsigned int binary_frames(struct binary *binary, struct profile *profile,
			   const struct frame *frame, uint32_t ids[BINARY_FRAMES_MAX]);

/* Whether binary_frames() has DWARF to go by. */
bool binary_has_inlines(const struct binary *binary);

/*
 * The @len bytes of a file such as /tmp/perf-PID.map, for g_free(), or NULL. A line with a zero in
 * it has a part missing.
 */
char *binaries_read_text(struct binaries *set, const struct guest_file *file, size_t *len);

#endif
