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

static __attribute__((__noinline__)) int move_by_walk(struct unwind_memory *memory, u64 gva)
{
	struct virtual_memory *virt = (struct virtual_memory *)memory;
	struct unwind_memory *physical = virt->physical;
	u64 page = gva & -GUESTCC_PAGE_SIZE, gpa;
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
						       struct shortcut *pair, u64 page)
{
	const struct mapping *last = &virt->last;
	int end = move_by_walk(&virt->memory, page);

	if (end || !last->entry_at)
		return end;
	if (pair[0].page != page)
		pair[1] = pair[0];
	pair[0] = (struct shortcut){
		.page = page,
		.tables = virt->tables,
		.gpa = virt->window_gpa,
		.bytes = virt->memory.bytes,
		.entry_at = last->entry_at,
		.entry = last->entry,
		.epoch = virt->epoch,
		.user = last->user,
	};
	return 0;
}

static int move_by_shortcut(struct unwind_memory *memory, u64 gva)
{
	struct virtual_memory *virt = (struct virtual_memory *)memory;
	u32 hash = (u32)(gva / GUESTCC_PAGE_SIZE) * 0x9e3779b1U;
	struct shortcut *pair = virt->shortcuts + (hash / (~0U / SHORTCUTS + 1) & ~1U);
	u64 page = gva & -GUESTCC_PAGE_SIZE, entry;
	const struct shortcut *known = pair[0].page == page ? pair : pair + 1;

	if (known->page != page || known->tables != virt->tables || known->epoch != virt->epoch ||
	    (virt->hide_user && known->user) || !unwind_load64(known->entry_at, &entry) ||
	    entry != known->entry)
		return make_shortcut(virt, pair, page);
	memory->start = page;
	memory->len = GUESTCC_PAGE_SIZE;
	memory->bytes = known->bytes;
	virt->window_gpa = known->gpa;
	return 0;
}

void guestcc_virtual_init(struct virtual_memory *virt, struct unwind_memory *physical,
			  const struct guestcc_paging *paging)
{
	virt->memory = (struct unwind_memory){ .move = move_by_walk };
	virt->physical = physical;
	virt->paging = *paging;
	virt->last.gva = NO_GVA;
	virt->last.size = GUESTCC_PAGE_SIZE;
	virt->hide_user = false;
}

void guestcc_virtual_use_shortcuts(struct virtual_memory *virt, struct shortcut *shortcuts,
				   u64 epoch)
{
	const struct guestcc_paging *paging = &virt->paging;

	virt->memory.move = move_by_shortcut;
	virt->shortcuts = shortcuts;
	virt->epoch = epoch;
	virt->tables = paging->root + 3 * paging->high_root + 5 * paging->control + paging->mode;
}
