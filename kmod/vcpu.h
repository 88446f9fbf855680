/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding KVM's objects without its help. A reference to one of KVM's files keeps the VM alive
 * after its VMM has gone, so none is kept beyond the call or the tick that takes it.
 */
#ifndef GUESTCC_VCPU_H
#define GUESTCC_VCPU_H

#include "arch/arch.h"

extern const struct guestcc_guest_ops *guestcc_ops;

int guestcc_vcpu_init(void);

/* The vCPU whose ioctl the current thread is in, or NULL. Context: interrupt or NMI. */
struct kvm_vcpu *guestcc_vcpu_current(void);

/* The vCPU behind @file, or NULL if it is any other file. */
struct kvm_vcpu *guestcc_vcpu_of_file(struct file *file);

/* Takes a reference to descriptor @fd of @files, or gives NULL. Context: any but NMI. */
struct file *guestcc_file_get(struct files_struct *files, unsigned int fd);

/* Tells VMs apart without showing userspace a kernel address. */
u32 guestcc_vm_id(struct kvm *kvm);

#endif
