// SPDX-License-Identifier: GPL-2.0
#include "threads.h"

#include <linux/pid_namespace.h>

#include "vcpu.h"

int guestcc_threads_init(struct guestcc_threads *threads, struct pid *target)
{
	threads->pool = kvcalloc(GUESTCC_MAX_VCPUS, sizeof(*threads->pool), GFP_KERNEL_ACCOUNT);
	if (!threads->pool)
		return -ENOMEM;
	hash_init(threads->by_pid);
	raw_spin_lock_init(&threads->lock);
	INIT_LIST_HEAD(&threads->used);
	INIT_LIST_HEAD(&threads->unused);
	for (int i = 0; i < GUESTCC_MAX_VCPUS; i++)
		list_add_tail(&threads->pool[i].listed, &threads->unused);
	threads->pid_ns = get_pid_ns(task_active_pid_ns(current));
	threads->target = get_pid(target);
	return 0;
}

void guestcc_threads_destroy(struct guestcc_threads *threads)
{
	struct guestcc_thread *thread;

	list_for_each_entry(thread, &threads->used, listed)
		put_pid(thread->pid);
	put_pid(threads->target);
	put_pid_ns(threads->pid_ns);
	kvfree(threads->pool);
}

struct guestcc_thread *guestcc_threads_find(struct guestcc_threads *threads, struct pid *pid)
{
	struct guestcc_thread *thread;

	hash_for_each_possible_rcu(threads->by_pid, thread, hashed, (unsigned long)pid)
		if (thread->pid == pid)
			return thread;
	return NULL;
}

static struct guestcc_thread *take_unused(struct guestcc_threads *threads, struct task_struct *task,
					  struct pid *pid, u64 ran_ns)
{
	struct guestcc_thread *thread =
		list_first_entry_or_null(&threads->unused, struct guestcc_thread, listed);

	if (!thread)
		return NULL;
	list_del(&thread->listed);
	*thread = (struct guestcc_thread){
		.pid = get_pid(pid),
		.who.pid = task_tgid_nr_ns(task, threads->pid_ns),
		.who.tid = pid_nr_ns(pid, threads->pid_ns),
	};
	guestcc_thread_note_times(thread, task);
	thread->first_run_ns = thread->run_ns - min(ran_ns, thread->run_ns);
	thread->first_wait_ns = thread->wait_ns;
	list_add_tail(&thread->listed, &threads->used);
	hash_add_rcu(threads->by_pid, &thread->hashed, (unsigned long)pid);
	return thread;
}

struct guestcc_thread *guestcc_threads_add(struct guestcc_threads *threads,
					   struct task_struct *task, struct kvm_vcpu *vcpu,
					   u64 ran_ns)
{
	struct pid *pid = READ_ONCE(task->thread_pid);
	struct guestcc_thread *thread;
	unsigned long flags;

	if (!pid)
		return NULL;
	raw_spin_lock_irqsave(&threads->lock, flags);
	thread = guestcc_threads_find(threads, pid) ?: take_unused(threads, task, pid, ran_ns);
	if (thread) {
		if (thread->vcpu != vcpu) {
			thread->fd = -1;
			thread->cookie = 0;
		}
		thread->who.vm = guestcc_vm_id(vcpu->kvm);
		thread->who.vcpu = vcpu->vcpu_idx;
		thread->encrypted = guestcc_ops->is_encrypted(vcpu);
		/* Pairs with the acquire in the tick, which reads the rest without the lock. */
		smp_store_release(&thread->vcpu, vcpu);
	}
	raw_spin_unlock_irqrestore(&threads->lock, flags);
	return thread;
}

struct guestcc_thread *guestcc_threads_next(struct guestcc_threads *threads,
					    struct guestcc_thread *thread)
{
	struct list_head *next;

	raw_spin_lock_irq(&threads->lock);
	next = thread ? thread->listed.next : threads->used.next;
	raw_spin_unlock_irq(&threads->lock);
	return next == &threads->used ? NULL : list_entry(next, struct guestcc_thread, listed);
}

void guestcc_threads_reap(struct guestcc_threads *threads, const unsigned long *gone)
{
	struct guestcc_thread *thread;
	LIST_HEAD(reaped);
	unsigned int i;

	for_each_set_bit(i, gone, GUESTCC_MAX_VCPUS) {
		raw_spin_lock_irq(&threads->lock);
		hash_del_rcu(&threads->pool[i].hashed);
		list_move(&threads->pool[i].listed, &reaped);
		raw_spin_unlock_irq(&threads->lock);
	}
	if (list_empty(&reaped))
		return;
	synchronize_rcu();
	list_for_each_entry(thread, &reaped, listed)
		put_pid(thread->pid);
	raw_spin_lock_irq(&threads->lock);
	list_splice(&reaped, &threads->unused);
	raw_spin_unlock_irq(&threads->lock);
}
