/* SPDX-License-Identifier: GPL-2.0 */
/* What learning a Linux guest needs to know of its architecture. */
#ifndef GUEST_ARCH_H
#define GUEST_ARCH_H

#include <uapi/guestcc_plan.h>

#include "guest/kallsyms.h"
#include "profile/profile.h"

struct kernel;
struct region;

struct guest_arch {
	enum machine machine;
	unsigned int word;
	uint64_t root_clear; /* as in struct guestcc_plan */

	/* The address of a known kernel symbol, by a vCPU's state; 0 if that gives none. */
	uint64_t (*anchor)(const struct guestcc_cpu *cpu);
	const char *const *anchor_names;
	uint32_t anchor_slack; /* how far past its symbol the anchor may lie */
	/* Changes @paging to tables that map the whole kernel, and @anchor to an address in it. */
	void (*reveal_kernel)(struct guest_ram *ram, struct guestcc_paging *paging,
			      uint64_t *anchor);

	/* Whether the rules need this function's address: it then goes in @kernel->stubs. */
	bool (*is_stub)(const char *name);

	/* Once the symbols are known: */
	/* Moves @kernel->space to tables that last. */
	void (*settle)(struct kernel *kernel);
	/* Sets @kernel->frame_pointers, and fills the rows of the kernel's own regions. */
	void (*make_rules)(struct kernel *kernel);
	/* Fills the rows of a region of the module at @module, or of a BPF program if that is 0. */
	void (*make_extra_rules)(struct kernel *kernel, struct region *region, uint64_t module);
	/* Sets the recipe's current_offset, or returns false. */
	bool (*find_current)(const struct kernel *kernel, struct guestcc_recipe *recipe);
	/* Whether code in this function, with no rule, can only be on its way to or from user mode. */
	bool (*is_entry_stub)(const char *name);

	/* The tables of the process whose top table is at @gpa; and whether @root is of those. */
	void (*process_paging)(const struct kernel *kernel, uint64_t gpa,
			       struct guestcc_paging *paging);
	bool (*is_root_of)(uint64_t root, uint64_t gpa);
	/* The physical address of the memory that the struct page at @gva describes. */
	uint64_t (*page_address)(struct kernel *kernel, uint64_t gva);
	/* Where the kernel keeps the vDSO of the mm_struct at @mm; returns its size, or 0. */
	uint64_t (*find_vdso)(struct kernel *kernel, uint64_t mm, uint64_t *gva);
};

/* For a vCPU in this paging mode, or NULL if no Linux kernel runs so. */
const struct guest_arch *guest_arch_for(const struct guestcc_paging *paging);

#endif
