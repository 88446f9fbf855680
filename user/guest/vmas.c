// SPDX-License-Identifier: GPL-2.0
#include "guest/vmas.h"

#define STEPS_MAX 131072 /* twice the default of vm.max_map_count */
#define ATTEMPTS 3

/* A pointer to a node has its kind in its low bits (include/linux/maple_tree.h). */
#define MAPLE_NODE_MASK 255ULL
#define MAPLE_KIND(pointer) ((pointer) >> 3 & 15)
#define MAPLE_LEAF 1
#define MAPLE_RANGE 2
#define MAPLE_ARANGE 3
#define MAPLE_HEIGHT_MAX 12

struct walk {
	struct kernel *kernel;
	uint64_t mm;
	GArray *vmas;
	uint64_t reached; /* the end of the last mapping */
	uint64_t code_bytes;
	uint32_t steps;
	bool whole;
};

bool vma_read(struct kernel *kernel, uint64_t mm, uint64_t gva, struct vma *vma)
{
	guest_faulted(&kernel->space);
	*vma = (struct vma){
		.gva = gva,
		.start = read_field(kernel, gva, VMA_START),
		.end = read_field(kernel, gva, VMA_END),
		.page_offset = read_field(kernel, gva, VMA_PGOFF),
		.file = read_field(kernel, gva, VMA_FILE),
		.flags = read_field(kernel, gva, VMA_FLAGS),
	};
	return read_field(kernel, gva, VMA_MM) == mm && !guest_faulted(&kernel->space) &&
	       vma->start < vma->end;
}

static bool visit_vma(struct walk *walk, uint64_t gva)
{
	struct vma vma;

	if (++walk->steps > STEPS_MAX || !vma_read(walk->kernel, walk->mm, gva, &vma) ||
	    vma.start < walk->reached)
		return walk->whole = false;
	walk->reached = vma.end;
	if ((vma.flags & (VMA_EXEC | VMA_WRITE)) == VMA_EXEC)
		walk->code_bytes += vma.end - vma.start;
	if (vma.file || vma.flags & VMA_EXEC)
		g_array_append_val(walk->vmas, vma);
	return true;
}

/* A slot reaches up to its pivot. The one that reaches the node's own @max is the last in use. */
static void visit_node(struct walk *walk, uint64_t pointer, uint64_t max, unsigned int depth)
{
	struct kernel *kernel = walk->kernel;
	unsigned int kind = MAPLE_KIND(pointer), word = kernel->arch->word;
	enum field pivots = kind == MAPLE_ARANGE ? MAPLE_ARANGE_PIVOTS : MAPLE_RANGE_PIVOTS;
	enum field slots = kind == MAPLE_ARANGE ? MAPLE_ARANGE_SLOTS : MAPLE_RANGE_SLOTS;
	uint64_t node = pointer & ~MAPLE_NODE_MASK, count = MIN(size_of(kernel, slots) / word, 32);

	if (kind < MAPLE_LEAF || kind > MAPLE_ARANGE || depth > MAPLE_HEIGHT_MAX || !count) {
		walk->whole = false;
		return;
	}
	for (uint64_t i = 0, pivot = 0; i < count && pivot < max; i++) {
		uint64_t slot =
			guest_word(&kernel->space, node + offset_of(kernel, slots) + i * word);

		pivot = i + 1 < count ? guest_word(&kernel->space,
						   node + offset_of(kernel, pivots) + i * word) :
					max;
		if (guest_faulted(&kernel->space) || ++walk->steps > STEPS_MAX) {
			walk->whole = false;
			return;
		}
		if (i && !pivot)
			pivot = max;
		if (slot && kind == MAPLE_LEAF)
			visit_vma(walk, slot);
		else if (slot)
			visit_node(walk, slot, pivot, depth + 1);
	}
}

/*
 * A node that was freed and cleared under us looks like one without mappings, so what we found is
 * checked against the kernel's own count of code pages.
 */
static bool visit_all(struct walk *walk)
{
	struct kernel *kernel = walk->kernel;
	bool maple = has_field(kernel, MM_MAPLE_ROOT);
	uint64_t first = read_field(kernel, walk->mm, maple ? MM_MAPLE_ROOT : MM_MMAP);
	uint64_t code_pages = read_field(kernel, walk->mm, MM_EXEC_VM);

	if (guest_faulted(&kernel->space) || !first)
		return false;
	if (maple)
		visit_node(walk, first, kernel->arch->word == 8 ? UINT64_MAX : UINT32_MAX, 0);
	else
		for (uint64_t gva = first; gva && visit_vma(walk, gva);)
			gva = read_field(kernel, gva, VMA_NEXT);
	return walk->whole && walk->code_bytes >> kernel->page_shift >= code_pages;
}

bool vmas_read(struct kernel *kernel, uint64_t mm, GArray *vmas)
{
	struct walk walk = {};
	guint len = vmas->len;

	for (int attempt = 1;; attempt++) {
		walk = (struct walk){ kernel, mm, vmas, .steps = walk.steps, .whole = true };
		if (visit_all(&walk))
			return true;
		if (attempt == ATTEMPTS || walk.steps > STEPS_MAX / ATTEMPTS)
			return false;
		g_array_set_size(vmas, len);
		guest_ram_refresh(kernel->space.ram);
	}
}
