// SPDX-License-Identifier: GPL-2.0
/*
 * Guest hooks for Intel VMX. KVM fetches RIP, RSP and CR3 from the VMCS only when it needs them,
 * so its copies are stale, and only the CPU on which the VMCS is current can read it.
 */
#include <asm/asm.h>
#include <asm/vmx.h>

#include "arch/x86/x86.h"

#define NO_VMCS (~0ULL)

/* Both instructions fault outside VMX operation, which KVM can leave at any time. */
static u64 current_vmcs(void)
{
	u64 pa = NO_VMCS;

	asm volatile("1: vmptrst %0\n2:\n" _ASM_EXTABLE(1b, 2b) : "+m"(pa));
	return pa;
}

/* Clears *@ok on failure, as under Hyper-V's enlightened VMCS. */
static __always_inline unsigned long vmread(unsigned long field, bool *ok)
{
	unsigned long value = 0;
	bool done = false;

	asm volatile("1: vmread %2, %0\nseta %1\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : "+r"(value), "+q"(done)
		     : "r"(field)
		     : "cc");
	*ok &= done;
	return value;
}

/* Out of the guest the current VMCS may be another VM's: @cookie remembers which is this one's. */
static bool vmcs_is_current(enum guestcc_access access, u64 *cookie)
{
	u64 pa = access == GUESTCC_ACCESS_ASLEEP ? NO_VMCS : current_vmcs();

	if (pa == NO_VMCS)
		return false;
	if (access == GUESTCC_ACCESS_IN_GUEST)
		*cookie = pa;
	return *cookie == pa;
}

/* KVM's CR3 is current while it intercepts loads, and the VMCS's is then not the guest's. */
static u64 read_cr3(struct kvm_vcpu *vcpu, bool *ok)
{
	if (vmread(CPU_BASED_VM_EXEC_CONTROL, ok) & CPU_BASED_CR3_LOAD_EXITING)
		return vcpu->arch.cr3;
	return vmread(GUEST_CR3, ok);
}

static bool exit_is_interrupt(u16 exit, bool *ok)
{
	if (exit == EXIT_REASON_EXCEPTION_NMI)
		return (vmread(VM_EXIT_INTR_INFO, ok) & INTR_INFO_INTR_TYPE_MASK) ==
		       INTR_TYPE_NMI_INTR;
	return exit == EXIT_REASON_EXTERNAL_INTERRUPT;
}

static bool vmx_get_state(struct kvm_vcpu *vcpu, enum guestcc_access access, u64 *cookie,
			  struct guestcc_guest *guest, struct guestcc_regs *regs)
{
	struct x86_state state = {};
	bool ok = true;
	u32 cs, ss;
	u16 exit;

	if (!vmcs_is_current(access, cookie))
		return false;
	cs = vmread(GUEST_CS_AR_BYTES, &ok);
	ss = vmread(GUEST_SS_AR_BYTES, &ok);
	exit = vmread(VM_EXIT_REASON, &ok);
	state.rip = vmread(GUEST_RIP, &ok);
	state.rsp = vmread(GUEST_RSP, &ok);
	state.cr3 = read_cr3(vcpu, &ok);
	state.idt = vmread(GUEST_IDTR_BASE, &ok);
	state.gdt = vmread(GUEST_GDTR_BASE, &ok);
	state.cs_64bit = cs & VMX_AR_L_MASK;
	state.cs_32bit = cs & VMX_AR_DB_MASK;
	state.ss_32bit = ss & VMX_AR_DB_MASK;
	/* Without unrestricted guests KVM runs real mode as virtual-8086, at privilege level 3. */
	state.user = vcpu->arch.cr0 & X86_CR0_PE && VMX_AR_DPL(ss) == 3;
	if (!state.cs_64bit || !(vcpu->arch.efer & EFER_LMA)) {
		state.cs_base = vmread(GUEST_CS_BASE, &ok);
		state.ss_base = vmread(GUEST_SS_BASE, &ok);
	}
	guestcc_x86_fill(vcpu, &state, guest, regs);
	guest->exit = GUESTCC_EXIT_VMX | exit;
	guest->exit_is_interrupt = exit_is_interrupt(exit, &ok);
	return ok;
}

const struct guestcc_guest_ops guestcc_vmx_ops = {
	.get_state = vmx_get_state,
	.is_encrypted = guestcc_x86_is_encrypted,
};
