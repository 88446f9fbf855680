// SPDX-License-Identifier: GPL-2.0
#include "ram.h"

#include <linux/highmem.h>
#include <linux/sched/mm.h>

/* A sample's budget, in look-ups of a page. A full chain with each frame on a page needs 800. */
#define SAMPLE_BUDGET 1024
/* What asking the host's page tables costs, in the same unit. */
#define PROOF_COST 3

static struct kvm_memory_slot *find_slot(struct kvm_memslots *slots, u64 gpa)
{
	/* __gfn_to_memslot() would dirty a cache line that all vCPUs share. */
	struct kvm_memory_slot *slot = search_memslots(slots, gpa_to_gfn(gpa), false);

	return kvm_is_visible_memslot(slot) ? slot : NULL;
}

/* Fast GUP refuses device mappings and absent pages alike, and takes no lock and no fault. */
static noinline int prove_ram(struct guestcc_ram *ram, unsigned long hva)
{
	struct page *page;

	ram->budget -= PROOF_COST;
	if (!get_user_page_fast_only(hva, 0, &page))
		return GUESTCC_END_NOT_RAM;
	put_page(page);
	return 0;
}

static noinline int enter_slot(struct guestcc_ram *ram, u64 gpa)
{
	struct kvm_memory_slot *slot = find_slot(ram->slots, gpa);

	if (!slot)
		return GUESTCC_END_NOT_RAM;
	ram->cache->slot_gpa = gfn_to_gpa(slot->base_gfn);
	ram->cache->slot_size = gfn_to_gpa(slot->npages);
	ram->cache->slot_hva = slot->userspace_addr;
	return 0;
}

static int ram_move(struct unwind_memory *memory, u64 gpa)
{
	struct guestcc_ram *ram = container_of(memory, struct guestcc_ram, memory);
	struct guestcc_ram_cache *cache = ram->cache;
	unsigned long hva, *verdict;
	int end;

	if (--ram->budget < 0)
		return GUESTCC_END_BUDGET;
	gpa &= PAGE_MASK;
	if (gpa - cache->slot_gpa >= cache->slot_size) {
		end = enter_slot(ram, gpa);
		if (end)
			return end;
	}
	hva = cache->slot_hva + array_index_nospec(gpa - cache->slot_gpa, cache->slot_size);
	verdict = &cache->verdicts[(hva >> PAGE_SHIFT) % GUESTCC_RAM_VERDICTS];
	if (*verdict != (hva | offset_in_page(cache->epoch))) {
		end = prove_ram(ram, hva);
		if (end)
			return end;
		*verdict = hva | offset_in_page(cache->epoch);
	}
	memory->start = gpa;
	memory->len = PAGE_SIZE;
	memory->bytes = (const u8 __user *)hva;
	return 0;
}

/*
 * A page of a memslot turns into anything else only through KVM's MMU notifier, or while it is in
 * no memslot; each leaves a count behind. Verdicts also expire, because a new VM can have an old
 * one's address and counts.
 */
static void check_cache(struct guestcc_ram_cache *cache, struct kvm *kvm, u64 generation)
{
	bool changing = READ_ONCE(kvm->mmu_invalidate_in_progress);
	unsigned long invalidations;

	/* Pairs with the smp_wmb() in kvm_mmu_invalidate_end(). */
	smp_rmb();
	invalidations = READ_ONCE(kvm->mmu_invalidate_seq);
	if (!changing && cache->kvm == kvm && cache->generation == generation &&
	    cache->invalidations == invalidations && time_before(jiffies, cache->expires))
		return;
	cache->kvm = kvm;
	cache->generation = generation;
	cache->invalidations = invalidations;
	cache->expires = jiffies + HZ / 4;
	cache->slot_size = 0;
	if (PAGE_ALIGNED(++cache->epoch)) {
		memset(cache->verdicts, 0, sizeof(cache->verdicts));
		cache->epoch++;
	}
}

void guestcc_ram_begin(struct guestcc_ram *ram, struct kvm *kvm, struct guestcc_ram_cache *cache)
	__acquires(&kvm->srcu)
{
	ram->memory = (struct unwind_memory){ .move = ram_move };
	ram->kvm = kvm;
	ram->cache = cache;
	ram->budget = SAMPLE_BUDGET;
	/* KVM does not hold this while the guest runs. */
	ram->srcu = srcu_read_lock(&kvm->srcu);
	ram->slots = kvm_memslots(kvm);
	check_cache(cache, kvm, ram->slots->generation);
	pagefault_disable();
}

u32 guestcc_ram_end(struct guestcc_ram *ram) __releases(&ram->kvm->srcu)
{
	pagefault_enable();
	srcu_read_unlock(&ram->kvm->srcu, ram->srcu);
	return SAMPLE_BUDGET - ram->budget;
}

/*
 * FOLL_NOFAULT neither allocates untouched memory nor waits for userfaultfd. Without FOLL_FORCE,
 * older kernels also refuse the resident pages that NUMA balancing has marked.
 */
static struct page *get_resident_page(struct kvm *kvm, u64 gpa)
{
	int srcu = srcu_read_lock(&kvm->srcu);
	struct kvm_memory_slot *slot = find_slot(kvm_memslots(kvm), gpa);
	struct page *page = NULL;

	if (slot && mmap_read_lock_killable(kvm->mm) == 0) {
		if (get_user_pages_remote(kvm->mm, __gfn_to_hva_memslot(slot, gpa_to_gfn(gpa)), 1,
					  FOLL_NOFAULT | FOLL_FORCE, &page, NULL) != 1)
			page = NULL;
		mmap_read_unlock(kvm->mm);
	}
	srcu_read_unlock(&kvm->srcu, srcu);
	return page;
}

/* The copy can wait for the collector's own memory, so nothing of the VM is locked meanwhile. */
static long read_pages(struct kvm *kvm, u64 gpa, u8 __user *buffer, u64 len)
{
	u64 done = 0;

	while (done < len) {
		unsigned long off = offset_in_page(gpa + done), left;
		unsigned long count = min_t(u64, len - done, PAGE_SIZE - off);
		struct page *page = get_resident_page(kvm, gpa + done);
		void *bytes;

		if (!page)
			break;
		bytes = kmap_local_page(page);
		left = copy_to_user(buffer + done, bytes + off, count);
		kunmap_local(bytes);
		put_page(page);
		if (left)
			return -EFAULT;
		done += count;
		cond_resched();
	}
	return done;
}

long guestcc_ram_read(struct kvm *kvm, const struct guestcc_read *args)
{
	u8 __user *buffer = u64_to_user_ptr(args->buffer);
	long ret;

	if (args->len > GUESTCC_MAX_READ || args->gpa + args->len < args->gpa)
		return -EINVAL;
	if (!mmget_not_zero(kvm->mm))
		return -ESRCH;
	ret = read_pages(kvm, args->gpa, buffer, args->len);
	mmput(kvm->mm);
	return ret;
}
