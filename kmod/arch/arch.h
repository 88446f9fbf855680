/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guest hooks. perf has one slot for such callbacks and KVM holds it, so these are our own.
 * They read KVM's public structures and the hardware, and never write to either.
 */
#ifndef GUESTCC_ARCH_H
#define GUESTCC_ARCH_H

#include <linux/kvm_host.h>
#include <uapi/guestcc.h>

#include "unwind/paging.h"

enum guestcc_access {
	GUESTCC_ACCESS_IN_GUEST, /* the interrupt took this CPU out of the guest */
	GUESTCC_ACCESS_OWN_THREAD, /* on the vCPU's thread, which may not have it loaded */
	GUESTCC_ACCESS_ASLEEP, /* from another thread; the vCPU may wake at any time */
};

struct guestcc_guest {
	struct guestcc_cpu cpu;
	u32 exit; /* the last one, as in struct guestcc_sample */
	bool exit_is_interrupt; /* the host's interrupt caused it, not the guest */
	bool halted;
	u8 opaque; /* 0, or the enum guestcc_end for which only the address is given */
};

struct guestcc_guest_ops {
	/*
	 * Fills @guest and @regs, or returns false if they are out of reach. @cookie lasts from
	 * call to call for one thread and vCPU, and starts as 0.
	 * Context: hard IRQ, or any for GUESTCC_ACCESS_ASLEEP.
	 */
	bool (*get_state)(struct kvm_vcpu *vcpu, enum guestcc_access access, u64 *cookie,
			  struct guestcc_guest *guest, struct guestcc_regs *regs);
	/* Whether the host is meant not to see into this guest. Context: any but NMI. */
	bool (*is_encrypted)(struct kvm_vcpu *vcpu);
};

/* The hooks for this machine, or NULL if it cannot run KVM guests. */
const struct guestcc_guest_ops *guestcc_arch_ops(void);

/* Whether the current interrupt or NMI came while @vcpu's guest ran. Context: that interrupt. */
bool guestcc_arch_in_guest(struct kvm_vcpu *vcpu);

/* The address of the guest's current task, if a register is certain to hold it; else 0. */
u64 guestcc_arch_task_in_regs(const struct guestcc_regs *regs);

/* The memory in which the word at *@addr points to that task, or NULL. */
struct unwind_memory *guestcc_arch_task_pointer(const struct guestcc_cpu *cpu,
						const struct guestcc_recipe *recipe,
						struct virtual_memory *virt, u64 *addr);

/* The guest's time stamp counter is the host's, times @ratio, plus @offset. */
void guestcc_arch_get_tsc(struct kvm_vcpu *vcpu, u64 *offset, u64 *ratio);

#endif
