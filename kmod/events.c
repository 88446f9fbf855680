// SPDX-License-Identifier: GPL-2.0
#include "events.h"

#include <linux/sched/signal.h>
#include <linux/slab.h>

#define ATTEMPTS 16

/* Other software events and tracepoints fire in any context and at any rate, and are refused. */
static int make_attr(struct perf_event_attr *attr, const struct guestcc_attach *args)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = args->event_type,
		.config = args->event_config,
		.disabled = 1,
		.inherit = 1,
		.inherit_thread = !(args->flags & GUESTCC_ATTACH_CHILDREN),
		.freq = 1,
		.sample_freq = args->hz,
	};
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config <= PERF_COUNT_SW_TASK_CLOCK ? 0 : -EOPNOTSUPP;
	if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	    attr->type == PERF_TYPE_RAW)
		return 0;
	return -EOPNOTSUPP;
}

static int hold_threads(struct guestcc_events *events, struct task_struct *process)
{
	unsigned int room = get_nr_threads(process);
	struct task_struct *task;

	events->list = kvcalloc(room, sizeof(*events->list), GFP_KERNEL_ACCOUNT);
	if (!events->list)
		return -ENOMEM;
	rcu_read_lock();
	if (pid_alive(process))
		for_each_thread(process, task)
			if (events->count < room)
				events->list[events->count++].task = get_task_struct(task);
	rcu_read_unlock();
	return events->count ? 0 : -ESRCH;
}

/* Threads are listed in order of birth, so it is enough to look for the youngest. */
static bool has_new_thread(struct guestcc_events *events, struct task_struct *process)
{
	struct task_struct *task, *youngest = NULL;

	rcu_read_lock();
	if (pid_alive(process))
		for_each_thread(process, task)
			youngest = task;
	rcu_read_unlock();
	for (unsigned int i = 0; youngest && i < events->count; i++)
		if (events->list[i].task == youngest)
			return false;
	return youngest;
}

/* A thread born meanwhile may or may not have inherited a counter, so that ends in -EAGAIN. */
static int try_create(struct guestcc_events *events, struct task_struct *process,
		      const struct perf_event_attr *attr, perf_overflow_handler_t handler,
		      void *context)
{
	int ret = hold_threads(events, process);

	for (unsigned int i = 0; !ret && i < events->count; i++) {
		struct perf_event_attr copy = *attr;
		struct perf_event *counter = perf_event_create_kernel_counter(
			&copy, -1, events->list[i].task, handler, context);

		if (!IS_ERR(counter))
			events->list[i].counter = counter;
		else if (PTR_ERR(counter) != -ESRCH)
			ret = PTR_ERR(counter) == -ENOMEM ? -ENOMEM : -EOPNOTSUPP;
	}
	if (!ret && has_new_thread(events, process))
		ret = -EAGAIN;
	for (unsigned int i = 0; i < events->count; i++)
		put_task_struct(events->list[i].task);
	if (ret)
		guestcc_events_release(events);
	return ret;
}

int guestcc_events_create(struct guestcc_events *events, struct pid *pid,
			  const struct guestcc_attach *args, perf_overflow_handler_t handler,
			  void *context)
{
	struct task_struct *process;
	struct perf_event_attr attr;
	int ret = make_attr(&attr, args);

	if (ret)
		return ret;
	process = get_pid_task(pid, PIDTYPE_TGID);
	if (!process)
		return -ESRCH;
	ret = process->flags & PF_KTHREAD ? -ESRCH : -EAGAIN;
	for (int i = 0; i < ATTEMPTS && ret == -EAGAIN; i++)
		ret = try_create(events, process, &attr, handler, context);
	put_task_struct(process);
	return ret;
}

void guestcc_events_enable(struct guestcc_events *events)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (events->list[i].counter)
			perf_event_enable(events->list[i].counter);
}

void guestcc_events_release(struct guestcc_events *events)
{
	for (unsigned int i = 0; i < events->count; i++)
		if (events->list[i].counter)
			perf_event_release_kernel(events->list[i].counter);
	kvfree(events->list);
	*events = (struct guestcc_events){};
}
