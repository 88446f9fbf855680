// SPDX-License-Identifier: GPL-2.0
/* Guest hooks for arm64, with and without the Virtualization Host Extensions. */
#include <asm/kvm_emulate.h>

#include "arch/arch.h"

/* The guest's system registers that a sample needs. */
struct el1_state {
	u64 sctlr, tcr, ttbr0, ttbr1, vbar, tpidr, sp, elr, spsr;
};

/* With VHE they stay in the CPU while the vCPU is loaded, and KVM's copies are stale. */
static void read_from_cpu(struct el1_state *el1)
{
	*el1 = (struct el1_state){
		.sctlr = read_sysreg_s(SYS_SCTLR_EL12),
		.tcr = read_sysreg_s(SYS_TCR_EL12),
		.ttbr0 = read_sysreg_s(SYS_TTBR0_EL12),
		.ttbr1 = read_sysreg_s(SYS_TTBR1_EL12),
		.vbar = read_sysreg_s(SYS_VBAR_EL12),
		.tpidr = read_sysreg(tpidr_el1),
		.sp = read_sysreg(sp_el1),
		.elr = read_sysreg_s(SYS_ELR_EL12),
		.spsr = read_sysreg_s(SYS_SPSR_EL12),
	};
}

static void read_from_memory(const struct kvm_cpu_context *ctxt, struct el1_state *el1)
{
	*el1 = (struct el1_state){
		.sctlr = ctxt_sys_reg(ctxt, SCTLR_EL1),
		.tcr = ctxt_sys_reg(ctxt, TCR_EL1),
		.ttbr0 = ctxt_sys_reg(ctxt, TTBR0_EL1),
		.ttbr1 = ctxt_sys_reg(ctxt, TTBR1_EL1),
		.vbar = ctxt_sys_reg(ctxt, VBAR_EL1),
		.tpidr = ctxt_sys_reg(ctxt, TPIDR_EL1),
		.sp = ctxt_sys_reg(ctxt, SP_EL1),
		.elr = ctxt_sys_reg(ctxt, ELR_EL1),
		.spsr = ctxt_sys_reg(ctxt, SPSR_EL1),
	};
}

static void fill_aarch64(const struct user_pt_regs *saved, const struct el1_state *el1,
			 struct guestcc_regs *regs)
{
	u64 mode = saved->pstate & PSR_MODE_MASK;

	memcpy(regs->r, saved->regs, sizeof(saved->regs));
	regs->r[31] = mode == PSR_MODE_EL1h ? el1->sp : saved->sp;
	regs->pc = saved->pc;
	regs->known = ~0U;
	regs->isa = GUESTCC_ISA_A64;
	regs->flags = mode == PSR_MODE_EL0t ? GUESTCC_REGS_USER : 0;
	if (mode != PSR_MODE_EL0t) {
		regs->r[GUESTCC_A64_ELR] = el1->elr;
		regs->r[GUESTCC_A64_SPSR] = el1->spsr;
		regs->r[GUESTCC_A64_SP_EL0] = saved->sp;
	}
}

/* Each AArch32 mode's own registers lie among x15 to x30, as in <asm/ptrace.h>. */
static void fill_aarch32(const struct user_pt_regs *saved, struct guestcc_regs *regs)
{
	static const struct {
		u8 sp, lr;
	} banks[16] = {
		[PSR_AA32_MODE_IRQ & 15] = { 17, 16 }, [PSR_AA32_MODE_SVC & 15] = { 19, 18 },
		[PSR_AA32_MODE_ABT & 15] = { 21, 20 }, [PSR_AA32_MODE_UND & 15] = { 23, 22 },
		[PSR_AA32_MODE_FIQ & 15] = { 29, 30 },
	};
	u32 mode = saved->pstate & PSR_AA32_MODE_MASK;

	for (int i = 0; i < 13; i++)
		regs->r[i] = (u32)saved->regs[mode == PSR_AA32_MODE_FIQ && i >= 8 ? i + 16 : i];
	regs->r[13] = (u32)saved->regs[banks[mode & 15].sp ?: 13];
	regs->r[14] = (u32)saved->regs[banks[mode & 15].lr ?: 14];
	regs->pc = (u32)saved->pc;
	regs->known = 0x7fff;
	regs->isa = saved->pstate & PSR_AA32_T_BIT ? GUESTCC_ISA_T32 : GUESTCC_ISA_A32;
	regs->flags = mode == PSR_AA32_MODE_USR ? GUESTCC_REGS_USER : 0;
}

static u32 paging_mode(struct kvm_vcpu *vcpu, const struct el1_state *el1)
{
	if (!(el1->sctlr & SCTLR_ELx_M))
		return GUESTCC_PAGING_NONE;
	return vcpu_el1_is_32bit(vcpu) ? GUESTCC_PAGING_ARM32 : GUESTCC_PAGING_ARM64;
}

/*
 * KVM keeps the syndrome of the last trap, and no note of an interrupt since. A tick from the guest
 * proves one, and @cookie carries that to the ticks that find the same exit still being handled.
 */
static u32 last_exit(struct kvm_vcpu *vcpu, enum guestcc_access access, u64 *cookie)
{
	if (access == GUESTCC_ACCESS_IN_GUEST)
		*cookie = vcpu->stat.exits;
	if (*cookie == vcpu->stat.exits)
		return GUESTCC_EXIT_ARM64 | GUESTCC_EXIT_ARM64_INTERRUPT;
	return GUESTCC_EXIT_ARM64 | kvm_vcpu_trap_get_class(vcpu);
}

static bool arm64_get_state(struct kvm_vcpu *vcpu, enum guestcc_access access, u64 *cookie,
			    struct guestcc_guest *guest, struct guestcc_regs *regs)
{
	const struct user_pt_regs *saved = &vcpu->arch.ctxt.regs;
	struct el1_state el1;

	if (!vcpu_get_flag(vcpu, SYSREGS_ON_CPU))
		read_from_memory(&vcpu->arch.ctxt, &el1);
	else if (access != GUESTCC_ACCESS_ASLEEP)
		read_from_cpu(&el1);
	else
		return false;
	if (saved->pstate & PSR_MODE32_BIT)
		fill_aarch32(saved, regs);
	else
		fill_aarch64(saved, &el1, regs);
	regs->code_base = 0;
	regs->stack_base = 0;
	/* The host's xpaci would strip by the host's address size. */
	regs->pc_masks[0] = ~0ULL << guestcc_arm64_address_bits(el1.tcr, false);
	regs->pc_masks[1] = ~0ULL << guestcc_arm64_address_bits(el1.tcr, true);

	guest->cpu = (struct guestcc_cpu){
		.paging = { el1.ttbr0, el1.ttbr1, el1.tcr, paging_mode(vcpu, &el1) },
		.vectors = el1.vbar,
		.anchor = el1.tpidr,
	};
	guest->exit = last_exit(vcpu, access, cookie);
	guest->exit_is_interrupt = GUESTCC_EXIT_CODE(guest->exit) == GUESTCC_EXIT_ARM64_INTERRUPT;
	guest->halted = vcpu_get_flag(vcpu, IN_WFI);
	guest->opaque = vcpu_has_nv(vcpu)	 ? GUESTCC_END_NESTED :
			el1.sctlr & SCTLR_ELx_EE ? GUESTCC_END_NO_STATE : /* big-endian */
						   0;
	return true;
}

static bool arm64_is_encrypted(struct kvm_vcpu *vcpu)
{
	return kvm_vm_is_protected(vcpu->kvm);
}

const struct guestcc_guest_ops *guestcc_arch_ops(void)
{
	static const struct guestcc_guest_ops ops = {
		.get_state = arm64_get_state,
		.is_encrypted = arm64_is_encrypted,
	};

	return &ops;
}

/* KVM sets the flag around the guest's run, and lets in the interrupt that ended it. */
bool guestcc_arch_in_guest(struct kvm_vcpu *vcpu)
{
	return current->flags & PF_VCPU && !(in_nmi() && hardirq_count() > HARDIRQ_OFFSET);
}

/*
 * SP_EL0 changes with the kernel's stack, and so is the surer of the two in a context switch. But
 * in user code, and on the way in and out, it is the user's.
 */
u64 guestcc_arch_task_in_regs(const struct guestcc_regs *regs)
{
	u64 task = regs->r[GUESTCC_A64_SP_EL0];

	return !(regs->flags & GUESTCC_REGS_USER) && regs->isa == GUESTCC_ISA_A64 &&
			       task >> 55 & 1 ?
		       task :
		       0;
}

struct unwind_memory *guestcc_arch_task_pointer(const struct guestcc_cpu *cpu,
						const struct guestcc_recipe *recipe,
						struct virtual_memory *virt, u64 *addr)
{
	*addr = cpu->anchor + recipe->current_offset;
	return &virt->memory;
}

void guestcc_arch_get_tsc(struct kvm_vcpu *vcpu, u64 *offset, u64 *ratio)
{
	*offset = 0;
	*ratio = 0;
}
