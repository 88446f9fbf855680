// SPDX-License-Identifier: GPL-2.0
/* Where Linux keeps things on arm64. */
#include "guest/arm64.h"

#define ROOT_ADDRESS 0x0000ffffffffffc0ULL
#define VECTORS_SIZE 2048
#define ANCESTORS_MAX 1000
#define EL0_VECTOR 0x400
#define VECTOR_SIZE 128

static uint64_t anchor(const struct guestcc_cpu *cpu)
{
	return cpu->vectors >> 63 ? cpu->vectors : 0;
}

/* The trampoline's "ldr x30, =vectors", or 0. */
static uint64_t vectors_behind(struct guest_space *space, uint64_t trampoline)
{
	for (uint64_t at = trampoline + EL0_VECTOR; at < trampoline + EL0_VECTOR + VECTOR_SIZE;
	     at += 4) {
		uint32_t insn = guest_uint(space, at, 4);

		if ((insn & 0xff00001f) == 0x5800001e)
			return guest_word(space, at + ((int32_t)(insn << 8) >> 13) * 4LL);
	}
	return 0;
}

/*
 * With page-table isolation, user code runs on tables that map only a trampoline, which is then
 * the vectors. The kernel's own tables are two pages above those.
 */
static void reveal_kernel(struct guest_ram *ram, struct guestcc_paging *paging, uint64_t *vectors)
{
	struct guest_space given, above;
	uint64_t gpa, other, behind;

	guest_space_init(&given, ram, paging, 8);
	guest_space_init(&above, ram, paging, 8);
	above.virt.paging.high_root += 2ULL << guestcc_arm64_granule(paging->control, true);
	if (guest_translate(&given, *vectors, &gpa) && guest_translate(&above, *vectors, &other) &&
	    gpa == other)
		given = above;
	*paging = given.virt.paging;
	behind = vectors_behind(&given, *vectors);
	if (behind && behind % VECTORS_SIZE == 0)
		*vectors = behind;
}

/* The kernel's tables last, so nothing moves. */
static void settle(struct kernel *kernel)
{
	kernel->page_shift = guestcc_arm64_granule(kernel->space.virt.paging.control, true);
	arm64_find_data(kernel);
}

static uint64_t current_task(struct kernel *kernel)
{
	return guest_word(&kernel->space, kernel->cpu_anchor + kernel->known[SYM_ENTRY_TASK]);
}

/* The first task is its own parent, and every other's ancestor. */
static void make_rules(struct kernel *kernel)
{
	uint64_t task = current_task(kernel);

	for (int i = 0; i < ANCESTORS_MAX && task && !kernel->known[SYM_INIT_TASK]; i++) {
		uint64_t parent = read_field(kernel, task, TASK_PARENT);

		if (parent == task)
			kernel->known[SYM_INIT_TASK] = task;
		task = parent;
	}
	arm64_make_rules(kernel);
}

static void make_extra_rules(struct kernel *kernel, struct region *region, uint64_t module)
{
}

static bool find_current(const struct kernel *kernel, struct guestcc_recipe *recipe)
{
	recipe->current_offset = kernel->known[SYM_ENTRY_TASK];
	return recipe->current_offset;
}

/* They all have rules. */
static bool is_entry_stub(const char *name)
{
	return false;
}

static void process_paging(const struct kernel *kernel, uint64_t gpa, struct guestcc_paging *paging)
{
	*paging = kernel->space.virt.paging;
	paging->root = (gpa & ROOT_ADDRESS) | gpa >> 48 << 2;
}

static bool is_root_of(uint64_t root, uint64_t gpa)
{
	return (root & ROOT_ADDRESS) == (gpa & ROOT_ADDRESS);
}

/*
 * Where the struct pages start depends on the version, the configuration and the boot. Any task's
 * stack gives it away, being memory of which the kernel notes both address and struct page.
 */
static uint64_t find_page_array(struct kernel *kernel)
{
	struct guest_space *space = &kernel->space;
	uint64_t area = read_field(kernel, current_task(kernel), TASK_STACK_AREA), gpa;
	uint64_t page = guest_word(space, read_field(kernel, area, AREA_PAGES));

	if (!guest_translate(space, read_field(kernel, area, AREA_ADDRESS), &gpa) || space->fault)
		return 0;
	return page - (gpa >> kernel->page_shift) * size_of(kernel, PAGE_SELF);
}

static uint64_t page_address(struct kernel *kernel, uint64_t gva)
{
	kernel->page_array = kernel->page_array ?: find_page_array(kernel);
	kernel->space.fault |= !kernel->page_array;
	return (gva - kernel->page_array) / size_of(kernel, PAGE_SELF) << kernel->page_shift;
}

/* A 32-bit process has another, which goes without names. */
static uint64_t find_vdso(struct kernel *kernel, uint64_t mm, uint64_t *gva)
{
	*gva = kernel->known[SYM_VDSO_START];
	return read_field(kernel, mm, MM_VDSO) >> 32 ? kernel->known[SYM_VDSO_END] - *gva : 0;
}

static const char *const anchor_names[] = { "vectors", "__bp_harden_el1_vectors", NULL };

const struct guest_arch guest_arch_arm64 = {
	.machine = MACHINE_ARM64,
	.word = 8,
	.anchor = anchor,
	.anchor_names = anchor_names,
	.anchor_slack = 2 * VECTORS_SIZE, /* one of three hardened copies */
	.reveal_kernel = reveal_kernel,
	.is_stub = arm64_is_stub,
	.settle = settle,
	.make_rules = make_rules,
	.make_extra_rules = make_extra_rules,
	.find_current = find_current,
	.is_entry_stub = is_entry_stub,
	.process_paging = process_paging,
	.is_root_of = is_root_of,
	.page_address = page_address,
	.find_vdso = find_vdso,
};
