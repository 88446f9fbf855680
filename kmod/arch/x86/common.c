// SPDX-License-Identifier: GPL-2.0
/* What SVM and VMX share. */
#include <asm/cpufeature.h>

#include "arch/x86/x86.h"

const struct guestcc_guest_ops *guestcc_arch_ops(void)
{
	if (boot_cpu_has(X86_FEATURE_SVM))
		return &guestcc_svm_ops;
	return boot_cpu_has(X86_FEATURE_VMX) ? &guestcc_vmx_ops : NULL;
}

/* An NMI that lands in the handler of an interrupt from the guest has interrupted the host. */
bool guestcc_arch_in_guest(struct kvm_vcpu *vcpu)
{
	u8 handling = READ_ONCE(vcpu->arch.handling_intr_from_guest);

	return handling && !!in_nmi() == (handling == KVM_HANDLING_NMI);
}

bool guestcc_x86_is_encrypted(struct kvm_vcpu *vcpu)
{
	return vcpu->arch.guest_state_protected || kvm_x86_vm_type(vcpu->kvm);
}

/* KVM intercepts changes to these bits, so its copies are current. The hardware's may be its own. */
static u32 paging_mode(const struct kvm_vcpu_arch *arch)
{
	if (!(arch->cr0 & X86_CR0_PG))
		return GUESTCC_PAGING_NONE;
	if (arch->efer & EFER_LMA)
		return arch->cr4 & X86_CR4_LA57 ? GUESTCC_PAGING_X86_5LEVEL :
						  GUESTCC_PAGING_X86_4LEVEL;
	if (arch->cr4 & X86_CR4_PAE)
		return GUESTCC_PAGING_X86_PAE;
	return arch->cr4 & X86_CR4_PSE ? GUESTCC_PAGING_X86_32_PSE : GUESTCC_PAGING_X86_32;
}

/* DWARF numbers x86-64's first eight registers in an order of its own. */
static void fill_64bit(const unsigned long *gprs, const struct x86_state *state,
		       struct guestcc_regs *regs)
{
	regs->isa = GUESTCC_ISA_X86_64;
	regs->pc = state->rip;
	regs->code_base = 0;
	regs->stack_base = 0;
	regs->known = 0xffff;
	regs->r[0] = gprs[VCPU_REGS_RAX];
	regs->r[1] = gprs[VCPU_REGS_RDX];
	regs->r[2] = gprs[VCPU_REGS_RCX];
	regs->r[3] = gprs[VCPU_REGS_RBX];
	regs->r[4] = gprs[VCPU_REGS_RSI];
	regs->r[5] = gprs[VCPU_REGS_RDI];
	regs->r[6] = gprs[VCPU_REGS_RBP];
	regs->r[7] = state->rsp;
	memcpy(regs->r + 8, gprs + VCPU_REGS_R8, 8 * sizeof(*gprs));
}

static void fill_32bit(const unsigned long *gprs, const struct x86_state *state,
		       struct guestcc_regs *regs)
{
	regs->isa = state->cs_32bit && state->ss_32bit ? GUESTCC_ISA_I386 : GUESTCC_ISA_I8086;
	regs->pc = (u32)(state->cs_base + state->rip);
	regs->code_base = state->cs_base;
	regs->stack_base = state->ss_base;
	regs->known = 0xff;
	for (int i = 0; i < 8; i++)
		regs->r[i] = (u32)gprs[i];
	regs->r[VCPU_REGS_RSP] = (u32)state->rsp;
}

void guestcc_x86_fill(struct kvm_vcpu *vcpu, const struct x86_state *state,
		      struct guestcc_guest *guest, struct guestcc_regs *regs)
{
	const struct kvm_vcpu_arch *arch = &vcpu->arch;

	if (arch->efer & EFER_LMA && state->cs_64bit)
		fill_64bit(arch->regs, state, regs);
	else
		fill_32bit(arch->regs, state, regs);
	regs->pc_masks[0] = regs->pc_masks[1] = 0;
	regs->flags = state->user ? GUESTCC_REGS_USER : 0;

	guest->cpu = (struct guestcc_cpu){
		.paging = { .root = state->cr3, .mode = paging_mode(arch) },
		.vectors = state->idt,
		.anchor = state->gdt,
	};
	guest->halted = arch->mp_state == KVM_MP_STATE_HALTED;
	guest->opaque = arch->hflags & HF_GUEST_MASK ? GUESTCC_END_NESTED :
			arch->hflags & HF_SMM_MASK   ? GUESTCC_END_SMM :
						       0;
}

/* The GS base leads to it, but is the user's or the kernel's at any instruction. */
u64 guestcc_arch_task_in_regs(const struct guestcc_regs *regs)
{
	return 0;
}

struct unwind_memory *guestcc_arch_task_pointer(const struct guestcc_cpu *cpu,
						const struct guestcc_recipe *recipe,
						struct virtual_memory *virt, u64 *addr)
{
	if (virt->memory.move(&virt->memory, cpu->anchor))
		return NULL;
	*addr = virt->window_gpa + cpu->anchor % GUESTCC_PAGE_SIZE + recipe->current_offset;
	return virt->physical;
}

void guestcc_arch_get_tsc(struct kvm_vcpu *vcpu, u64 *offset, u64 *ratio)
{
	*offset = READ_ONCE(vcpu->arch.l1_tsc_offset);
	*ratio = READ_ONCE(vcpu->arch.l1_tsc_scaling_ratio);
}
