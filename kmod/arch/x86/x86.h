/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUESTCC_X86_H
#define GUESTCC_X86_H

#include "arch/arch.h"

/* The state that SVM keeps in the VMCB and VMX in the VMCS. */
struct x86_state {
	u64 rip, rsp, cr3;
	u64 idt, gdt;
	u32 cs_base, ss_base;
	bool cs_64bit, cs_32bit, ss_32bit;
	bool user;
};

/* Completes @guest and @regs from @state and from what KVM keeps for both vendors. */
void guestcc_x86_fill(struct kvm_vcpu *vcpu, const struct x86_state *state,
		      struct guestcc_guest *guest, struct guestcc_regs *regs);
bool guestcc_x86_is_encrypted(struct kvm_vcpu *vcpu);

extern const struct guestcc_guest_ops guestcc_svm_ops, guestcc_vmx_ops;

#endif
