// SPDX-License-Identifier: GPL-2.0
#include "unwind/paging.h"

/* Never the start of a mapping, and far from any address that a walk accepts. */
#define NO_GVA (1ULL << 63 | 1)

static int walk(struct virtual_memory *virt, u64 gva, struct mapping *found)
{
	switch (virt->paging.mode) {
	case GUESTCC_PAGING_NONE:
		*found = (struct mapping){ .gpa = gva, .size = GUESTCC_PAGE_SIZE };
		return 0;
	case GUESTCC_PAGING_X86_32 ... GUESTCC_PAGING_X86_5LEVEL:
		return guestcc_walk_x86(&virt->paging, virt->physical, gva, found);
	case GUESTCC_PAGING_ARM64:
		return guestcc_walk_arm64(&virt->paging, virt->physical, gva, found);
	case GUESTCC_PAGING_ARM32:
		return guestcc_walk_arm32(&virt->paging, virt->physical, gva, found);
	default:
		found->size = GUESTCC_PAGE_SIZE;
		return GUESTCC_END_NO_STATE;
	}
}

int guestcc_translate(struct virtual_memory *virt, u64 gva, u64 *gpa)
{
	struct mapping *last = &virt->last;

	if ((gva & -last->size) != last->gva) {
		int end = walk(virt, gva, last);

		if (!end && last->user && virt->hide_user)
			end = GUESTCC_END_UNMAPPED;
		if (end) {
			last->gva = NO_GVA;
			return end;
		}
		last->gva = gva & -last->size;
		last->gpa &= -last->size;
	}
	*gpa = last->gpa + (gva - last->gva);
	return 0;
}

static int move_by_walk(struct virtual_memory *virt, u64 page)
{
	struct unwind_memory *memory = &virt->memory;
	struct unwind_memory *physical = virt->physical;
	u64 gpa;
	int end = guestcc_translate(virt, page, &gpa);

	memory->len = 0;
	if (!end && gpa - physical->start >= physical->len)
		end = physical->move(physical, gpa);
	if (end)
		return end;
	memory->start = page;
	memory->len = GUESTCC_PAGE_SIZE;
	memory->bytes = physical->bytes + (gpa - physical->start);
	virt->window_gpa = gpa;
	return 0;
}

static __attribute__((__noinline__)) int make_shortcut(struct virtual_memory *virt,
						       struct shortcut *to, u64 page, u64 tables)
{
	const struct mapping *last = &virt->last;
	int end = move_by_walk(virt, page);

	if (!end && to && last->entry_at)
		*to = (struct shortcut){
			page,		tables,	     virt->window_gpa, virt->memory.bytes,
			last->entry_at, last->entry, virt->epoch,      last->user
		};
	return end;
}

static int virtual_move(struct unwind_memory *memory, u64 gva)
{
	struct virtual_memory *virt = (struct virtual_memory *)memory;
	const struct guestcc_paging *paging = &virt->paging;
	u64 tables = paging->root + 3 * paging->high_root + 5 * paging->control + paging->mode;
	u64 page = gva & -GUESTCC_PAGE_SIZE, entry;
	struct shortcut *known = virt->shortcuts;

	if (known)
		known += (u32)(page / GUESTCC_PAGE_SIZE) * 0x9e3779b1U / (~0U / SHORTCUTS + 1);
	if (!known || known->page != page || known->tables != tables ||
	    known->epoch != virt->epoch || (known->user && virt->hide_user) ||
	    !unwind_load64(known->entry_at, &entry) || entry != known->entry)
		return make_shortcut(virt, known, page, tables);
	memory->start = page;
	memory->len = GUESTCC_PAGE_SIZE;
	memory->bytes = known->bytes;
	virt->window_gpa = known->gpa;
	return 0;
}

void guestcc_virtual_init(struct virtual_memory *virt, struct unwind_memory *physical,
			  const struct guestcc_paging *paging)
{
	virt->memory = (struct unwind_memory){ .move = virtual_move };
	virt->physical = physical;
	virt->paging = *paging;
	virt->last = (struct mapping){ .gva = NO_GVA, .size = GUESTCC_PAGE_SIZE };
	virt->hide_user = false;
	virt->shortcuts = NULL;
}
