// SPDX-License-Identifier: GPL-2.0
/* Guest hooks for AMD SVM, whose guest state is in memory: the VMCB. */
#include <asm/svm.h>

#include "arch/x86/x86.h"

/* The start of KVM's private struct vcpu_svm (arch/x86/kvm/svm/svm.h). */
struct svm_head {
	struct kvm_vcpu vcpu;
	struct vmcb *vmcb;
	struct vmcb_info {
		struct vmcb *ptr;
		unsigned long pa;
		int cpu;
		u64 asid_generation;
	} vmcb01;
	struct vmcb_info *current_vmcb;
};

/*
 * The guest's own VMCB, which lives as long as the vCPU, or NULL if the private layout is not the
 * one above. No pointer is followed until its neighbour proves to be its physical address.
 */
static struct vmcb *own_vmcb(struct kvm_vcpu *vcpu)
{
	struct svm_head *svm = container_of(vcpu, struct svm_head, vcpu);
	unsigned long pa = __sme_clr(svm->vmcb01.pa);

	return pa && PAGE_ALIGNED(pa) && svm->vmcb01.ptr == __va(pa) ? svm->vmcb01.ptr : NULL;
}

/* A nested guest's VMCB comes and goes, though never under the vCPU's own thread. */
static struct vmcb *running_vmcb(struct kvm_vcpu *vcpu, enum guestcc_access access)
{
	struct svm_head *svm = container_of(vcpu, struct svm_head, vcpu);
	struct vmcb *own = own_vmcb(vcpu), *running = READ_ONCE(svm->vmcb);

	if (!own)
		return NULL;
	if (running == own)
		return READ_ONCE(svm->current_vmcb) == &svm->vmcb01 ? own : NULL;
	return access == GUESTCC_ACCESS_IN_GUEST && virt_addr_valid(running) ? running : NULL;
}

static bool svm_is_encrypted(struct kvm_vcpu *vcpu)
{
	struct vmcb *vmcb = own_vmcb(vcpu);

	return guestcc_x86_is_encrypted(vcpu) ||
	       (vmcb && vmcb->control.nested_ctl & SVM_NESTED_CTL_SEV_ENABLE);
}

static bool svm_get_state(struct kvm_vcpu *vcpu, enum guestcc_access access, u64 *cookie,
			  struct guestcc_guest *guest, struct guestcc_regs *regs)
{
	const struct vmcb *vmcb = running_vmcb(vcpu, access);
	const struct vmcb_save_area *save;
	struct x86_state state;
	bool npt;
	u32 exit;

	if (!vmcb)
		return false;
	save = &vmcb->save;
	exit = vmcb->control.exit_code;
	npt = vmcb->control.nested_ctl & SVM_NESTED_CTL_NP_ENABLE;
	state = (struct x86_state){
		.rip = save->rip,
		.rsp = save->rsp,
		/* With NPT the guest loads CR3 behind KVM's back; without, the VMCB's is a shadow. */
		.cr3 = npt ? save->cr3 : vcpu->arch.cr3,
		.idt = save->idtr.base,
		.gdt = save->gdtr.base,
		.cs_base = save->cs.base,
		.ss_base = save->ss.base,
		.cs_64bit = save->cs.attrib & SVM_SELECTOR_L_MASK,
		.cs_32bit = save->cs.attrib & SVM_SELECTOR_DB_MASK,
		.ss_32bit = save->ss.attrib & SVM_SELECTOR_DB_MASK,
		.user = save->cpl == 3,
	};
	guestcc_x86_fill(vcpu, &state, guest, regs);
	guest->exit = GUESTCC_EXIT_SVM | GUESTCC_EXIT_CODE(exit);
	guest->exit_is_interrupt = exit == SVM_EXIT_INTR || exit == SVM_EXIT_NMI;
	/* KVM copies RIP at every exit, so this is the last proof that the VMCB is this vCPU's. */
	return access != GUESTCC_ACCESS_IN_GUEST || !guest->exit_is_interrupt ||
	       state.rip == vcpu->arch.regs[VCPU_REGS_RIP];
}

const struct guestcc_guest_ops guestcc_svm_ops = {
	.get_state = svm_get_state,
	.is_encrypted = svm_is_encrypted,
};
