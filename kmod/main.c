// SPDX-License-Identifier: GPL-2.0
/* The module and its device: who may attach. */
#include <generated/utsrelease.h>
#include <generated/utsversion.h>
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/utsname.h>

#include "session.h"
#include "vcpu.h"

/*
 * Kernel counters skip the checks of perf_event_open(), so they are made here, at every attach
 * and in the initial user namespace. A session reads all of a guest's memory: that is ptrace.
 */
static long device_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd != GUESTCC_ATTACH)
		return -ENOTTY;
	if (!perfmon_capable() || !capable(CAP_SYS_PTRACE))
		return -EACCES;
	return security_locked_down(LOCKDOWN_PERF) ?: guestcc_session_attach((void __user *)arg);
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &device_fops,
	.mode = 0600,
};

/*
 * We depend on the layout of KVM's structures but import none of its symbols, so symbol versions
 * would let a build for a sibling kernel load.
 */
static bool built_for_this_kernel(void)
{
	const struct new_utsname *running = &init_uts_ns.name;

	if (!strcmp(running->release, UTS_RELEASE) && !strcmp(running->version, UTS_VERSION))
		return true;
	pr_err("guestcc: built for %s (%s), not for this kernel; run make with the headers of %s\n",
	       UTS_RELEASE, UTS_VERSION, running->release);
	return false;
}

static int __init guestcc_init(void)
{
	int ret;

	if (!built_for_this_kernel())
		return -ENOEXEC;
	ret = guestcc_vcpu_init();
	if (ret) {
		pr_err("guestcc: this CPU cannot run KVM guests; enable virtualization in the firmware\n");
		return ret;
	}
	return misc_register(&device);
}

static void __exit guestcc_exit(void)
{
	misc_deregister(&device);
}

module_init(guestcc_init);
module_exit(guestcc_exit);
MODULE_DESCRIPTION("Call stacks of KVM guests");
MODULE_LICENSE("GPL");
