/* SPDX-License-Identifier: GPL-2.0 */
/* A session's per-CPU rings. perf does not export its own. */
#ifndef GUESTCC_RING_H
#define GUESTCC_RING_H

#include <linux/irq_work.h>
#include <linux/poll.h>
#include <uapi/guestcc.h>

struct guestcc_rings {
	struct guestcc_control *control; /* the collector writes it at any time */
	void *area; /* a struct guestcc_ring for each CPU, @stride apart */
	size_t control_size, stride;
	u32 size;
	atomic_t ready;
	wait_queue_head_t readers;
	struct irq_work wakeup;
};

/* A record while it is written. */
struct guestcc_ring_slot {
	struct guestcc_ring *ring;
	void *record;
	u32 used, room; /* of the ring, in bytes */
};

int guestcc_rings_init(struct guestcc_rings *rings, u32 size, u32 max_record);
void guestcc_rings_destroy(struct guestcc_rings *rings);
int guestcc_rings_mmap(struct guestcc_rings *rings, struct vm_area_struct *vma);
__poll_t guestcc_rings_poll(struct guestcc_rings *rings, struct file *file, poll_table *wait);
void guestcc_rings_wake(struct guestcc_rings *rings);

/* Context of both: hard IRQ, which makes this CPU's ring the caller's alone. */
static inline void guestcc_ring_begin(struct guestcc_rings *rings, struct guestcc_ring_slot *slot)
{
	unsigned int cpu = smp_processor_id();
	struct guestcc_ring *ring = rings->area + cpu * rings->stride;
	/* Pairs with the collector's release of the tail, after it has read the records. */
	u64 used = ring->head - smp_load_acquire(&rings->control->rings[cpu].tail);

	slot->ring = ring;
	slot->record = ring->data + (ring->head & (rings->size - 1));
	slot->used = min_t(u64, used, rings->size); /* a corrupt tail reads as a full ring */
	slot->room = rings->size - slot->used;
}

static inline void guestcc_ring_commit(struct guestcc_rings *rings, struct guestcc_ring_slot *slot,
				       u32 size, bool urgent)
{
	/* Pairs with the collector's acquire of the head, before it reads the records. */
	smp_store_release(&slot->ring->head, slot->ring->head + size);
	if (urgent || slot->used + size >= rings->size / 4)
		guestcc_rings_wake(rings);
}

#endif
