/* SPDX-License-Identifier: GPL-2.0 */
/* A guest process's mappings, from its maple tree or, before 6.1, its list. */
#ifndef GUEST_VMAS_H
#define GUEST_VMAS_H

#include "guest/kernel.h"

#define VMA_WRITE 0x2
#define VMA_EXEC 0x4
#define VMA_ACCOUNT 0x100000 /* private, and writable now or once */

struct vma {
	uint64_t gva; /* of the vm_area_struct */
	uint64_t start, end;
	uint64_t page_offset; /* in the file, in the guest's pages */
	uint64_t file; /* the struct file, or 0 */
	uint64_t flags;
};

/*
 * Appends to @vmas, by address, those of @mm that hold code or a file. Returns false if the guest
 * was changing them, or they are damaged or too many; what it appended is right all the same.
 */
bool vmas_read(struct kernel *kernel, uint64_t mm, GArray *vmas);

/* Reads the vm_area_struct at @gva, if it is one of @mm's. */
bool vma_read(struct kernel *kernel, uint64_t mm, uint64_t gva, struct vma *vma);

#endif
