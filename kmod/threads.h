/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The threads of a session that run vCPUs. Inherited perf contexts swap between threads, so what
 * belongs to a thread is kept here and not with an event.
 */
#ifndef GUESTCC_THREADS_H
#define GUESTCC_THREADS_H

#include <linux/hashtable.h>
#include <linux/kvm_host.h>
#include <uapi/guestcc.h>

struct guestcc_thread {
	struct hlist_node hashed;
	struct list_head listed;
	struct pid *pid;
	const void *vcpu; /* for comparison only: it may be gone */
	struct guestcc_who who;
	int fd; /* where the vCPU's file was last seen, or -1 */
	bool encrypted;

	/* Written only by the thread's own ticks. */
	u64 cookie; /* the guest hooks' */
	u64 ticks, lost;

	/* The scheduler's counts: when the thread was first seen, and last. */
	u64 first_run_ns, first_wait_ns;
	u64 run_ns, wait_ns;
};

struct guestcc_threads {
	DECLARE_HASHTABLE(by_pid, 8); /* RCU */
	raw_spinlock_t lock; /* changes to the table, the lists and each thread's identity */
	struct list_head used; /* shrinks only under the session's mutex */
	struct list_head unused;
	struct guestcc_thread *pool; /* ticks cannot allocate */
	struct pid_namespace *pid_ns;
	struct pid *target;
};

int guestcc_threads_init(struct guestcc_threads *threads, struct pid *target);
void guestcc_threads_destroy(struct guestcc_threads *threads);

/* Context: RCU read side, which includes any hard IRQ. */
struct guestcc_thread *guestcc_threads_find(struct guestcc_threads *threads, struct pid *pid);

/*
 * Notes that @task runs @vcpu, and has for @ran_ns. NULL if there are too many threads.
 * Context: RCU read side.
 */
struct guestcc_thread *guestcc_threads_add(struct guestcc_threads *threads,
					   struct task_struct *task, struct kvm_vcpu *vcpu,
					   u64 ran_ns);

/* The listed thread after @thread, or the first. Context: under the session's mutex. */
struct guestcc_thread *guestcc_threads_next(struct guestcc_threads *threads,
					    struct guestcc_thread *thread);

/* Frees the threads for which @gone is set. Context: under the session's mutex; sleeps. */
void guestcc_threads_reap(struct guestcc_threads *threads, const unsigned long *gone);

static inline void guestcc_thread_note_times(struct guestcc_thread *thread,
					     struct task_struct *task)
{
	WRITE_ONCE(thread->run_ns, READ_ONCE(task->se.sum_exec_runtime));
	WRITE_ONCE(thread->wait_ns, READ_ONCE(task->sched_info.run_delay));
}

#endif
