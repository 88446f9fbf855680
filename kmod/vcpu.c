// SPDX-License-Identifier: GPL-2.0
#include "vcpu.h"

#include <linux/fdtable.h>
#include <linux/magic.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/siphash.h>

const struct guestcc_guest_ops *guestcc_ops __ro_after_init;
static siphash_key_t vm_id_key __ro_after_init;

int __init guestcc_vcpu_init(void)
{
	get_random_bytes(&vm_id_key, sizeof(vm_id_key));
	guestcc_ops = guestcc_arch_ops();
	return guestcc_ops ? 0 : -ENODEV;
}

u32 guestcc_vm_id(struct kvm *kvm)
{
	return (u32)siphash_1u64((unsigned long)kvm, &vm_id_key) ?: 1;
}

/*
 * Other hypervisors register notifiers too, and around theirs lies anything at all. So nothing is
 * followed before the would-be vCPU names this thread, and until the proof is complete no read
 * may fault.
 */
static bool is_own_vcpu(struct kvm_vcpu *vcpu)
{
	unsigned long pid, kvm, mm;

	__get_kernel_nofault(&pid, &vcpu->pid, unsigned long, fault);
	if (pid != (unsigned long)task_pid(current))
		return false;
	__get_kernel_nofault(&kvm, &vcpu->kvm, unsigned long, fault);
	if (kvm < TASK_SIZE_MAX)
		return false;
	__get_kernel_nofault(&mm, &((struct kvm *)kvm)->mm, unsigned long, fault);
	return mm && mm == (unsigned long)current->mm;
fault:
	return false;
}

struct kvm_vcpu *guestcc_vcpu_current(void)
{
	struct hlist_node *link = READ_ONCE(current->preempt_notifiers.first);
	struct kvm_vcpu *found = NULL;

	pagefault_disable();
	/* The thread may be halfway through unlinking an entry, which poisons its link. */
	for (; link && link != LIST_POISON1 && !found; link = READ_ONCE(link->next)) {
		struct kvm_vcpu *vcpu = container_of(link, struct kvm_vcpu, preempt_notifier.link);

		if (is_own_vcpu(vcpu))
			found = vcpu;
	}
	pagefault_enable();
	return found;
}

/* Only the kernel names the files of the anonymous inode. */
struct kvm_vcpu *guestcc_vcpu_of_file(struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;

	if (dentry->d_sb->s_magic != ANON_INODE_FS_MAGIC ||
	    !str_has_prefix(dentry->d_name.name, "kvm-vcpu:"))
		return NULL;
	return file->private_data;
}

struct file *guestcc_file_get(struct files_struct *files, unsigned int fd)
{
	struct file *file = NULL;
	struct fdtable *table;

	if (!files)
		return NULL;
	rcu_read_lock();
	table = files_fdtable(files);
	if (fd < table->max_fds)
		file = get_file_rcu(&table->fd[array_index_nospec(fd, table->max_fds)]);
	rcu_read_unlock();
	return file;
}
