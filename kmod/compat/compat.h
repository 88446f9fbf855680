/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest. Included before every file of the module. */
#ifndef GUESTCC_COMPAT_H
#define GUESTCC_COMPAT_H

#include <linux/fs.h>
#include <linux/kvm_host.h>
#include <linux/mm.h>

#if !IS_ENABLED(CONFIG_KVM) || !defined(CONFIG_PERF_EVENTS)
#error "guestcc needs a kernel with CONFIG_KVM and CONFIG_PERF_EVENTS"
#endif

#ifdef COMPAT_GUP_TAKES_VMAS
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#endif

#ifndef COMPAT_HAS_VM_FLAGS_CLEAR
static inline void vm_flags_clear(struct vm_area_struct *vma, unsigned long flags)
{
	vma->vm_flags &= ~flags;
}
#endif

#ifdef COMPAT_GET_FILE_RCU_MACRO
static inline struct file *compat_get_file_rcu(struct file __rcu **slot)
{
	struct file *file = rcu_dereference_raw(*slot);

	return file && get_file_rcu(file) ? file : NULL;
}
#undef get_file_rcu
#define get_file_rcu compat_get_file_rcu
#endif

#ifdef CONFIG_X86
#ifdef COMPAT_HAS_VM_TYPE
#define kvm_x86_vm_type(kvm) ((kvm)->arch.vm_type)
#else
#define kvm_x86_vm_type(kvm) 0
#endif

#ifndef COMPAT_HAS_INTR_TYPE
#define KVM_HANDLING_NMI 2 /* in KVM's private x86.h */
#endif
#endif

#if defined(CONFIG_ARM64) && !defined(COMPAT_HAS_NESTED)
#define vcpu_has_nv(vcpu) false
#endif

#endif
