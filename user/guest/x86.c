// SPDX-License-Identifier: GPL-2.0
/* Where Linux keeps things on x86. */
#include "guest/x86.h"

#include "guest/kernel.h"

/* With page-table isolation a process has two roots, and the kernel's is the page below. */
#define USER_ROOT 0x1000
#define ROOT_ADDRESS 0x000ffffffffff000ULL
/* Documentation/arch/x86/x86_64/mm.rst, for a kernel that does not randomize it. */
#define FIXED_VMEMMAP 0xffffea0000000000ULL

/* The handler of vector 0, which an IDT entry holds in pieces. */
static uint64_t i386_anchor(const struct guestcc_cpu *cpu)
{
	uint64_t gate = cpu->first_vector[0];

	return gate >> 47 & 1 ? (gate & 0xffff) | (gate >> 32 & 0xffff0000) : 0;
}

static uint64_t x86_64_anchor(const struct guestcc_cpu *cpu)
{
	return i386_anchor(cpu) ? i386_anchor(cpu) | cpu->first_vector[1] << 32 : 0;
}

/* Without isolation the page below is anything at all, which will not map the anchor alike. */
static void reveal_kernel(struct guest_ram *ram, struct guestcc_paging *paging, uint64_t *anchor)
{
	struct guest_space given, below;
	uint64_t gpa, other;

	guest_space_init(&given, ram, paging, 8);
	guest_space_init(&below, ram, paging, 8);
	below.virt.paging.root &= ~USER_ROOT;
	if (guest_translate(&given, *anchor, &gpa) && guest_translate(&below, *anchor, &other) &&
	    gpa == other)
		*paging = below.virt.paging;
}

/* A process's tables go when it exits. */
static void settle(struct kernel *kernel)
{
	uint64_t top = kernel->known[SYM_INIT_TOP_PGT] ?: kernel->known[SYM_SWAPPER_PG_DIR];
	struct guestcc_paging paging = kernel->space.virt.paging;
	struct guest_space lasting;
	uint64_t gpa;

	if (!top || !guest_translate(&kernel->space, top, &gpa))
		return;
	paging.root = gpa;
	guest_space_init(&lasting, kernel->space.ram, &paging, kernel->arch->word);
	/* Early in a boot these tables are still empty. */
	if (guest_translate(&lasting, top, &gpa) && gpa == paging.root)
		kernel->space = lasting;
}

static bool find_current(const struct kernel *kernel, struct guestcc_recipe *recipe)
{
	const uint64_t *known = kernel->known;
	uint64_t current = known[SYM_CURRENT_TASK];

	if (!current && known[SYM_PCPU_HOT] && has_field(kernel, PCPU_HOT_CURRENT_TASK))
		current = known[SYM_PCPU_HOT] + offset_of(kernel, PCPU_HOT_CURRENT_TASK);
	recipe->current_offset = current - known[SYM_GDT_PAGE];
	return current && known[SYM_GDT_PAGE];
}

static void process_paging(const struct kernel *kernel, uint64_t gpa, struct guestcc_paging *paging)
{
	*paging = kernel->space.virt.paging;
	paging->root = gpa;
}

static bool is_root_of(uint64_t root, uint64_t gpa)
{
	return (root & ROOT_ADDRESS) == gpa;
}

static uint64_t page_address(struct kernel *kernel, uint64_t gva)
{
	uint64_t base = kernel->known[kernel->arch->word == 8 ? SYM_VMEMMAP_BASE : SYM_MEM_MAP];

	base = base ? guest_word(&kernel->space, base) : FIXED_VMEMMAP;
	return (gva - base) / size_of(kernel, PAGE_SELF) * GUESTCC_PAGE_SIZE;
}

static uint64_t find_vdso(struct kernel *kernel, uint64_t mm, uint64_t *gva)
{
	uint64_t image = read_field(kernel, mm, MM_VDSO_IMAGE);

	*gva = read_field(kernel, image, VDSO_IMAGE_DATA);
	return read_field(kernel, image, VDSO_IMAGE_SIZE);
}

static const char *const anchor_names[] = { "asm_exc_divide_error", "divide_error" /* up to 5.7 */,
					    "early_idt_handler_array", NULL };

#define X86_COMMON                                                                                \
	.machine = MACHINE_X86, .anchor_names = anchor_names, .reveal_kernel = reveal_kernel,     \
	.settle = settle, .make_rules = x86_make_rules, .make_extra_rules = x86_make_extra_rules, \
	.find_current = find_current, .is_entry_stub = x86_is_entry_stub,                         \
	.process_paging = process_paging, .is_root_of = is_root_of, .is_stub = x86_is_stub,       \
	.root_clear = USER_ROOT, .page_address = page_address, .find_vdso = find_vdso

const struct guest_arch guest_arch_x86_64 = { X86_COMMON, .word = 8, .anchor = x86_64_anchor };
const struct guest_arch guest_arch_i386 = { X86_COMMON, .word = 4, .anchor = i386_anchor };
