// SPDX-License-Identifier: GPL-2.0
#include "session.h"

#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/kallsyms.h>
#include <linux/module.h>

#include "census.h"
#include "events.h"
#include "sampler.h"

struct session {
	struct mutex lock; /* all but the ticks' own data */
	struct guestcc_events events;
	struct guestcc_sampler sampler;
};

union session_args {
	struct guestcc_list_vcpus list;
	struct guestcc_read read;
	struct guestcc_table table;
	struct guestcc_plan plan;
	struct guestcc_name_host name;
};

static int copy_args(void *args, size_t size, const void __user *from)
{
	u32 given;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	return given > PAGE_SIZE ? -E2BIG : copy_struct_from_user(args, size, from, given);
}

static int sampler_init(struct guestcc_sampler *sampler, struct pid *pid,
			const struct guestcc_attach *args)
{
	int ret;

	sampler->max_frames = args->max_frames;
	sampler->max_copy = args->max_copy;
	sampler->max_sample = guestcc_sample_max_size(args->max_frames);
	sampler->period_ns = NSEC_PER_SEC / args->hz;
	sampler->kernel_only = args->flags & GUESTCC_ATTACH_KERNEL_ONLY;
	guestcc_planner_init(&sampler->planner);
	sampler->cpus = alloc_percpu_gfp(struct guestcc_sampler_cpu, GFP_KERNEL_ACCOUNT);
	if (!sampler->cpus)
		return -ENOMEM;
	guestcc_tick_init(sampler);
	ret = guestcc_rings_init(&sampler->rings, args->ring_size,
				 sampler->max_sample + sampler->max_copy);
	if (ret)
		goto free_cpus;
	ret = guestcc_threads_init(&sampler->threads, pid);
	if (ret)
		goto destroy_rings;
	return 0;

destroy_rings:
	guestcc_rings_destroy(&sampler->rings);
free_cpus:
	free_percpu(sampler->cpus);
	return ret;
}

static void session_stop(struct session *session)
{
	guestcc_events_release(&session->events);
	guestcc_tick_sync(&session->sampler);
}

static void session_free(struct session *session)
{
	session_stop(session);
	guestcc_planner_destroy(&session->sampler.planner);
	guestcc_threads_destroy(&session->sampler.threads);
	guestcc_rings_destroy(&session->sampler.rings);
	free_percpu(session->sampler.cpus);
	mutex_destroy(&session->lock);
	kfree(session);
}

static struct session *session_create(const struct guestcc_attach *args)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	struct pid *pid = find_get_pid(args->pid);
	int ret = !session ? -ENOMEM : !pid ? -ESRCH : sampler_init(&session->sampler, pid, args);

	put_pid(pid);
	if (ret) {
		kfree(session);
		return ERR_PTR(ret);
	}
	mutex_init(&session->lock);
	ret = guestcc_events_create(&session->events, session->sampler.threads.target, args,
				    guestcc_tick, &session->sampler);
	if (ret) {
		session_free(session);
		return ERR_PTR(ret);
	}
	guestcc_census_take(&session->sampler.threads);
	guestcc_events_enable(&session->events);
	return session;
}

static long read_guest(struct session *session, const struct guestcc_read *args)
{
	struct file *file = guestcc_census_open_vm(&session->sampler.threads, args->vm);
	long ret;

	if (!file)
		return -ESRCH;
	ret = guestcc_ram_read(((struct kvm_vcpu *)file->private_data)->kvm, args);
	fput(file);
	return ret;
}

/* A collector needs a few hundred of the host's names, and is spared reading them all. */
static noinline long name_host(const struct guestcc_name_host *args)
{
	char name[KSYM_SYMBOL_LEN];
	int len = sprint_symbol(name, args->addr);

	if (len >= args->len)
		return -ENAMETOOLONG;
	return copy_to_user(u64_to_user_ptr(args->buffer), name, len + 1) ? -EFAULT : 0;
}

static long dispatch(struct session *session, unsigned int cmd, const void __user *from)
{
	struct guestcc_sampler *sampler = &session->sampler;
	union session_args args;

	switch (cmd) {
	case GUESTCC_STOP:
		session_stop(session);
		return 0;
	case GUESTCC_LIST_VCPUS:
		return copy_args(&args.list, sizeof(args.list), from) ?:
			       guestcc_census_list(&sampler->threads, &args.list);
	case GUESTCC_READ:
		return copy_args(&args.read, sizeof(args.read), from) ?:
			       read_guest(session, &args.read);
	case GUESTCC_ADD_TABLE:
		return copy_args(&args.table, sizeof(args.table), from) ?:
			       guestcc_planner_add_table(&sampler->planner, &args.table);
	case GUESTCC_SET_PLAN:
		return copy_args(&args.plan, sizeof(args.plan), from) ?:
			       guestcc_planner_set(&sampler->planner, &args.plan);
	case GUESTCC_NAME_HOST:
		return copy_args(&args.name, sizeof(args.name), from) ?: name_host(&args.name);
	default:
		return -ENOTTY;
	}
}

static long session_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct session *session = file->private_data;
	long ret = mutex_lock_killable(&session->lock);

	if (ret)
		return ret;
	ret = dispatch(session, cmd, (const void __user *)arg);
	mutex_unlock(&session->lock);
	return ret;
}

static int session_mmap(struct file *file, struct vm_area_struct *vma)
{
	return guestcc_rings_mmap(&((struct session *)file->private_data)->sampler.rings, vma);
}

static __poll_t session_poll(struct file *file, poll_table *wait)
{
	return guestcc_rings_poll(&((struct session *)file->private_data)->sampler.rings, file,
				  wait);
}

static int session_release(struct inode *inode, struct file *file)
{
	session_free(file->private_data);
	return 0;
}

static const struct file_operations session_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = session_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = session_mmap,
	.poll = session_poll,
	.release = session_release,
};

/* Kernel counters are not held to perf's limit on the rate, and a fast one starves the guest. */
static int check_attach(const struct guestcc_attach *args)
{
	BUILD_BUG_ON(GUESTCC_MAX_COPY + GUESTCC_MIN_RING * 3 / 4 > U16_MAX);
	if (args->version != GUESTCC_ABI_VERSION)
		return -EPROTO;
	if (args->size < sizeof(*args) || args->flags & ~GUESTCC_ATTACH_FLAGS)
		return -EINVAL;
	if (!args->hz || args->hz > GUESTCC_MAX_HZ || args->max_frames > GUESTCC_MAX_FRAMES ||
	    args->max_copy > GUESTCC_MAX_COPY || !is_power_of_2(args->ring_size) ||
	    args->ring_size < GUESTCC_MIN_RING || args->ring_size > GUESTCC_MAX_RING)
		return -ERANGE;
	return 0;
}

long guestcc_session_attach(struct guestcc_attach __user *user_args)
{
	struct guestcc_attach args;
	struct session *session;
	int ret = copy_args(&args, sizeof(args), user_args) ?: check_attach(&args);

	if (ret)
		return ret;
	session = session_create(&args);
	if (IS_ERR(session))
		return PTR_ERR(session);
	args.rings = nr_cpu_ids;
	args.ring_stride = session->sampler.rings.stride;
	args.rings_offset = session->sampler.rings.control_size;
	if (copy_to_user(user_args, &args, sizeof(args)))
		ret = -EFAULT;
	else
		ret = anon_inode_getfd("[guestcc]", &session_fops, session, O_RDWR | O_CLOEXEC);
	if (ret < 0)
		session_free(session);
	return ret;
}
