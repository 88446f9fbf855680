/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps a kernel's list of regions in step with the modules and BPF programs that come and go. */
#ifndef GUEST_REGIONS_H
#define GUEST_REGIONS_H

#include "guest/kernel.h"

/* Adds the kernel's own text and __init text, without rows. False if the symbols bound no text. */
bool regions_add_image(struct kernel *kernel);

/*
 * Adds the regions that are new, and moves those that are gone to @gone. Returns whether anything
 * changed. *@broken says that one of the guest's lists did not hold together.
 */
bool regions_refresh(struct kernel *kernel, GPtrArray *gone, bool *broken);

struct region *regions_find(const struct kernel *kernel, uint64_t addr);
const struct symtab *region_symbols(const struct kernel *kernel, const struct region *region);
void region_free(struct region *region);

/* For modules.c and bpf.c, which list what they find. */

/* For one list, as guest_ram_work() counts. What is left waits for the next refresh. */
#define WORK_PER_REFRESH 32768

/* A region for code that none covers yet; else NULL, as also past the limits. */
struct region *regions_prepare(struct kernel *kernel, uint64_t start, uint64_t len, uint64_t owner);
/* Adds a prepared region if its canaries still hold, or else frees it. */
void regions_commit(struct kernel *kernel, struct region *region);
/* The word at @gva, as it is now. */
struct guestcc_canary regions_canary(struct kernel *kernel, uint64_t gva);

/* Each returns false if its list is broken. */
bool modules_add_regions(struct kernel *kernel);
bool bpf_add_regions(struct kernel *kernel);

#endif
