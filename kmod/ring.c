// SPDX-License-Identifier: GPL-2.0
#include "ring.h"

#include <linux/vmalloc.h>

/* Waking takes a lock that sleeps on PREEMPT_RT, where this runs in a thread. */
static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible(&container_of(work, struct guestcc_rings, wakeup)->readers);
}

void guestcc_rings_wake(struct guestcc_rings *rings)
{
	if (!atomic_xchg(&rings->ready, 1))
		irq_work_queue(&rings->wakeup);
}

int guestcc_rings_init(struct guestcc_rings *rings, u32 size, u32 max_record)
{
	rings->size = size;
	rings->stride = PAGE_ALIGN(sizeof(struct guestcc_ring) + size + max_record);
	rings->control_size = PAGE_ALIGN(struct_size(rings->control, rings, nr_cpu_ids));
	init_waitqueue_head(&rings->readers);
	init_irq_work(&rings->wakeup, wake_readers);
	rings->control = vmalloc_user(rings->control_size);
	rings->area = vmalloc_user(rings->stride * nr_cpu_ids);
	if (rings->control && rings->area)
		return 0;
	guestcc_rings_destroy(rings);
	return -ENOMEM;
}

void guestcc_rings_destroy(struct guestcc_rings *rings)
{
	irq_work_sync(&rings->wakeup);
	vfree(rings->area);
	vfree(rings->control);
}

/* Records are built in place and read back, so the collector must not be able to write them. */
int guestcc_rings_mmap(struct guestcc_rings *rings, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!vma->vm_pgoff)
		return remap_vmalloc_range(vma, rings->control, 0);
	if (vma->vm_pgoff != rings->control_size >> PAGE_SHIFT)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE);
	return remap_vmalloc_range(vma, rings->area, 0);
}

/* As with perf, a wake-up is reported once. */
__poll_t guestcc_rings_poll(struct guestcc_rings *rings, struct file *file, poll_table *wait)
{
	poll_wait(file, &rings->readers, wait);
	return atomic_xchg(&rings->ready, 0) ? EPOLLIN | EPOLLRDNORM : 0;
}
