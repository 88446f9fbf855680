/* SPDX-License-Identifier: GPL-2.0 */
/* One VM while it is sampled: what has been learnt of it, and when to learn more. */
#ifndef COLLECT_VM_H
#define COLLECT_VM_H

#include "collect/allowance.h"
#include "collect/host_frames.h"
#include "collect/session.h"
#include "guest/process.h"

struct task_root {
	uint64_t table;
	struct guest_task task;
};

struct collected_vm {
	struct guest_ram ram;
	struct worker *worker;
	struct session *session;
	uint32_t id; /* the module's */
	uint32_t serial; /* ours: never reused */
	struct vmm vmm;
	struct notices notices; /* adds its name */
	struct vmm_code vmm_code;
	enum machine machine;
	uint64_t now; /* when its memory was last looked at afresh */
	uint64_t listed_at; /* when a thread was last listed for it */
	const struct guestcc_cpu *newest_cpu; /* among the samples at hand */

	/* NULL until a Linux kernel is learnt; @processes needs its recipe too. */
	struct kernel *kernel;
	struct processes processes;
	uint32_t boots; /* kernels learnt so far */
	uint32_t first_plan, plan; /* the ids of this kernel's plans */
	GPtrArray *retired; /* regions that are gone, for the samples still on their way */
	uint64_t kernel_checked_at, regions_read_at;
	GArray *roots; /* struct task_root: its processes, as they were at @root_found_at */
	uint64_t root_found_at;
	bool said_broken, said_encrypted;

	/* After a kernel could not be learnt. */
	uint64_t failed_anchor, retry_at;
	struct error failure;
	struct allowance learning, refreshing;

	/* The profile's ids for it and its last task; 0 after the profile has been emptied. */
	uint32_t profile_vm, profile_task;
	uint64_t task_key;
	struct guest_task task;
};

struct collected_vm *vm_new(struct worker *worker, struct session *session,
			    const struct guestcc_who *who);
void vm_free(struct collected_vm *vm);

/* What is read of the guest from here on is as it is at @now or later. */
void vm_set_time(struct collected_vm *vm, uint64_t now);

/*
 * The kernel that a sample without a plan was taken in, which is learnt if it is new; or NULL.
 * @newest is the state to learn it from: page tables may have been freed since an older one.
 */
struct kernel *vm_kernel_for(struct collected_vm *vm, const struct guestcc_cpu *cpu,
			     const struct guestcc_cpu *newest);

/* The kernel that the plan with this id was for, if it is still ours. */
static inline struct kernel *vm_kernel_of_plan(const struct collected_vm *vm, uint32_t plan)
{
	return plan >= vm->first_plan ? vm->kernel : NULL;
}

/* Reads the lists of modules and BPF programs again, if that is due. It may drop the kernel. */
void vm_refresh_regions(struct collected_vm *vm);

/* The region that held @addr under this plan. Plan 0 knows only the kernel's image. */
const struct region *vm_find_region(const struct collected_vm *vm, uint64_t addr, uint32_t plan);

/* The profile's id for the VM. */
uint32_t vm_in_profile(struct collected_vm *vm);

/* plan.c: tells the module what we know. */
void plan_upload(struct collected_vm *vm);
/* For a guest that is not Linux: frame pointers alone, for as long as it keeps these vectors. */
void plan_upload_plain(struct collected_vm *vm, const struct guestcc_cpu *cpu);
void plan_withdraw(struct collected_vm *vm);

#endif
