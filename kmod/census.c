// SPDX-License-Identifier: GPL-2.0
#include "census.h"

#include <linux/fdtable.h>
#include <linux/file.h>

#include "vcpu.h"

struct visit {
	struct guestcc_threads *threads;
	struct mm_struct *mm;
};

/* A process can be handed the files of another's VM, which this session must not reach. */
static int visit_file(const void *data, struct file *file, unsigned int fd)
{
	const struct visit *visit = data;
	struct kvm_vcpu *vcpu = guestcc_vcpu_of_file(file);
	struct guestcc_thread *thread = NULL;
	struct task_struct *task;

	if (!vcpu || vcpu->kvm->mm != visit->mm)
		return 0;
	rcu_read_lock();
	task = pid_task(rcu_dereference(vcpu->pid), PIDTYPE_PID);
	if (task) {
		thread = guestcc_threads_find(visit->threads, READ_ONCE(task->thread_pid));
		/* Of several vCPUs on one thread, only its ticks can tell which runs. */
		if (!thread || READ_ONCE(thread->vcpu) == vcpu)
			thread = guestcc_threads_add(visit->threads, task, vcpu, 0);
	}
	if (thread && READ_ONCE(thread->vcpu) == vcpu)
		WRITE_ONCE(thread->fd, fd);
	rcu_read_unlock();
	return 0;
}

static bool visit_task(struct guestcc_threads *threads, struct task_struct *task)
{
	bool has_files;

	task_lock(task);
	has_files = task->files && task->mm;
	if (has_files)
		iterate_fd(task->files, 0, visit_file, &(struct visit){ threads, task->mm });
	task_unlock(task);
	return has_files;
}

/* Any thread will do, and the leader may have exited before the others. */
static void visit_process(struct guestcc_threads *threads, struct pid *pid)
{
	struct task_struct *task, *thread;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_PID);
	if (task)
		for_each_thread(task, thread)
			if (visit_task(threads, thread))
				break;
	rcu_read_unlock();
}

void guestcc_census_take(struct guestcc_threads *threads)
{
	struct guestcc_thread *thread = NULL;
	pid_t visited = pid_nr_ns(threads->target, threads->pid_ns);

	visit_process(threads, threads->target);
	/* The target's children become known by their ticks. */
	while ((thread = guestcc_threads_next(threads, thread))) {
		if (thread->who.pid != visited)
			visit_process(threads, thread->pid);
		visited = thread->who.pid;
	}
}

static struct file *open_vcpu(struct guestcc_thread *thread, struct task_struct *task)
{
	struct kvm_vcpu *vcpu = NULL;
	struct file *file;
	bool is_own;

	task_lock(task);
	file = guestcc_file_get(task->files, READ_ONCE(thread->fd));
	if (file)
		vcpu = guestcc_vcpu_of_file(file);
	is_own = vcpu && vcpu == READ_ONCE(thread->vcpu) && vcpu->kvm->mm == task->mm;
	task_unlock(task);
	if (file && !is_own)
		fput(file);
	return is_own ? file : NULL;
}

static struct file *find_vm(struct guestcc_threads *threads, u32 vm)
{
	struct guestcc_thread *thread = NULL;
	struct file *file = NULL;

	while (!file && (thread = guestcc_threads_next(threads, thread))) {
		struct task_struct *task;

		if (thread->who.vm != vm || thread->encrypted)
			continue;
		task = get_pid_task(thread->pid, PIDTYPE_PID);
		if (!task)
			continue;
		file = open_vcpu(thread, task);
		put_task_struct(task);
	}
	return file;
}

struct file *guestcc_census_open_vm(struct guestcc_threads *threads, u32 vm)
{
	struct file *file = find_vm(threads, vm);

	if (file)
		return file;
	guestcc_census_take(threads);
	return find_vm(threads, vm);
}

static void describe_vcpu(struct kvm_vcpu *vcpu, struct guestcc_vcpu *out)
{
	struct guestcc_guest guest;
	u64 cookie = 0;

	guestcc_arch_get_tsc(vcpu, &out->tsc_offset, &out->tsc_ratio);
	if (!READ_ONCE(vcpu->stat.generic.blocking))
		return;
	out->flags |= GUESTCC_VCPU_ASLEEP;
	if (out->flags & GUESTCC_VCPU_ENCRYPTED)
		return;
	if (guestcc_ops->get_state(vcpu, GUESTCC_ACCESS_ASLEEP, &cookie, &guest, &out->regs) &&
	    guest.halted && !guest.opaque && !(out->regs.flags & GUESTCC_REGS_USER)) {
		out->flags |= GUESTCC_VCPU_STATE;
		out->cpu = guest.cpu;
	} else {
		memset(&out->regs, 0, sizeof(out->regs));
	}
}

static void describe(struct guestcc_thread *thread, struct guestcc_vcpu *out)
{
	struct task_struct *task = get_pid_task(thread->pid, PIDTYPE_PID);

	memset(out, 0, sizeof(*out));
	out->who = thread->who;
	out->flags = thread->encrypted ? GUESTCC_VCPU_ENCRYPTED : 0;
	if (task) {
		struct file *file = open_vcpu(thread, task);

		if (file) {
			describe_vcpu(file->private_data, out);
			fput(file);
		}
		guestcc_thread_note_times(thread, task);
		put_task_struct(task);
	} else {
		out->flags |= GUESTCC_VCPU_EXITED;
	}
	out->lost = READ_ONCE(thread->lost);
	out->ticks = READ_ONCE(thread->ticks);
	out->run_ns = READ_ONCE(thread->run_ns) - thread->first_run_ns;
	out->wait_ns = READ_ONCE(thread->wait_ns) - thread->first_wait_ns;
}

long guestcc_census_list(struct guestcc_threads *threads, const struct guestcc_list_vcpus *args)
{
	struct guestcc_vcpu __user *out = u64_to_user_ptr(args->vcpus);
	DECLARE_BITMAP(gone, GUESTCC_MAX_VCPUS) = {};
	struct guestcc_thread *thread = NULL;
	long count = 0;

	guestcc_census_take(threads);
	for (; (thread = guestcc_threads_next(threads, thread)); count++) {
		struct guestcc_vcpu vcpu;

		if (count >= args->room)
			continue;
		describe(thread, &vcpu);
		if (copy_to_user(out + count, &vcpu, sizeof(vcpu)))
			return -EFAULT;
		if (vcpu.flags & GUESTCC_VCPU_EXITED)
			__set_bit(thread - threads->pool, gone);
	}
	if (count <= args->room)
		guestcc_threads_reap(threads, gone);
	return count;
}
