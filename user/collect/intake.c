// SPDX-License-Identifier: GPL-2.0
/* From the module's samples to the profile's. */
#include <linux/perf_event.h>

#include "collect/account.h"
#include "collect/owner.h"
#include "collect/resume.h"
#include "collect/worker.h"

#define PROFILE_BYTES_MAX (4U << 20)

static bool is_vm_of(const struct collected_vm *vm, const struct session *session,
		     const struct guestcc_who *who)
{
	return vm->id == who->vm && vm->session == session && vm->vmm.pid == who->pid;
}

struct collected_vm *worker_find_vm(struct worker *worker, struct session *session,
				    const struct guestcc_who *who)
{
	guint i = 0;

	while (i < worker->vms->len && !is_vm_of(worker->vms->pdata[i], session, who))
		i++;
	if (i == worker->vms->len)
		g_ptr_array_add(worker->vms, vm_new(worker, session, who));
	vm_set_time(worker->vms->pdata[i], worker->now);
	return worker->vms->pdata[i];
}

/* A batch is nearly always of one VM, which is @last. */
static inline struct collected_vm *vm_of(struct worker *worker, const struct batch *batch,
					 const struct guestcc_sample *raw,
					 struct collected_vm *last)
{
	return last && is_vm_of(last, batch->session, &raw->who) ?
		       last :
		       worker_find_vm(worker, batch->session, &raw->who);
}

int worker_refuse_encrypted(struct worker *worker, struct collected_vm *vm, struct error *err)
{
	int ret = fail(
		err, EPERM,
		"%s (pid %d) is encrypted or protected, so its host cannot profile it; run perf inside it",
		vm->vmm.name, vm->vmm.pid);

	if (!worker->options->all)
		return ret;
	if (!vm->said_encrypted)
		notice(&worker->notices, "%s", err->text);
	vm->said_encrypted = true;
	return 0;
}

static enum activity activity_of(const struct guestcc_sample *raw)
{
	switch (raw->place) {
	case GUESTCC_IN_GUEST:
		return raw->header.misc == PERF_RECORD_MISC_GUEST_USER ? ACTIVITY_GUEST_USER :
									 ACTIVITY_GUEST_KERNEL;
	case GUESTCC_IN_EXIT:
		return ACTIVITY_EXIT;
	case GUESTCC_IN_HALT_POLL:
		return ACTIVITY_HALT_POLL;
	default:
		return ACTIVITY_VMM;
	}
}

static uint32_t task_in_profile(struct collected_vm *vm, const struct guest_stack *stack)
{
	struct profile *profile = &vm->worker->profile;
	struct task task = { vm_in_profile(vm), -1, -1 };
	uint32_t id;

	if (stack->task_key && vm->profile_task)
		return vm->profile_task;
	if (stack->task)
		task = (struct task){ task.vm, stack->task->pid, stack->task->tid,
				      profile_add_string(profile, stack->task->comm) };
	id = profile_add_task(profile, &task);
	if (stack->task_key)
		vm->profile_task = id;
	return id;
}

static struct sample make_sample(struct collected_vm *vm, const struct guestcc_who *who,
				 struct guest_stack *stack)
{
	struct worker *worker = vm->worker;
	struct sample sample = {
		.time = stack->time,
		.weight = 1,
		.task = task_in_profile(vm, stack),
		.stack = frames_add_guest(vm, stack),
		.vcpu = who->vcpu,
		.cpu = -1,
		.host_tid = who->tid,
	};

	if (!worker->event_id) {
		worker->event.name = profile_add_string(&worker->profile, worker->options->event);
		worker->event_id = profile_add_event(&worker->profile, &worker->event);
	}
	sample.event = worker->event_id;
	sample.end = stack->end;
	return sample;
}

static int take_sample(struct collected_vm *vm, const struct drained *drained, struct error *err)
{
	const struct guestcc_sample *raw = drained->sample;
	struct worker *worker = vm->worker;
	struct collect_client *client = worker->client;
	struct sample sample;
	int ret;

	resume_sample(vm, raw, vm->newest_cpu, worker->stack);
	sample = make_sample(vm, &raw->who, worker->stack);
	sample.cpu = drained->cpu;
	sample.activity = activity_of(raw);
	if (raw->place != GUESTCC_IN_GUEST)
		sample.stack = frames_add_host(vm, raw, sample.stack);
	worker->totals.samples[sample.activity]++;
	worker->totals.over_budget += sample.end == GUESTCC_END_BUDGET;
	ret = client->sink->sample ? client->sink->sample(client->sink, &sample, err) : 0;
	if (client->sampled)
		client->sampled(client, vm, raw);
	return ret;
}

int worker_forget(struct worker *worker, struct error *err)
{
	int ret = worker->client->sink->forget(worker->client->sink, err);

	profile_release(&worker->profile);
	frame_caches_clear(&worker->caches);
	worker->event_id = 0;
	for (guint i = 0; i < worker->vms->len; i++) {
		struct collected_vm *vm = worker->vms->pdata[i];

		vm->profile_vm = 0;
		vm->profile_task = 0;
	}
	return ret;
}

static int bound_profile(struct worker *worker, struct error *err)
{
	if (!worker->client->sink->forget || profile_bytes(&worker->profile) < PROFILE_BYTES_MAX)
		return 0;
	return worker_forget(worker, err);
}

/* First the few things that cannot wait for the samples before them to be named. */
static void look_ahead(struct worker *worker, const struct batch *batch)
{
	struct collected_vm *vm = NULL;

	for (uint32_t i = 0; i < batch->count; i++) {
		const struct guestcc_sample *raw = batch->samples[i].sample;

		vm = vm_of(worker, batch, raw, vm);
		if (raw->has & GUESTCC_HAS_CPU)
			vm->newest_cpu = sample_parts(raw).cpu;
		else
			owner_look_ahead(vm, raw);
	}
}

static int take_batch(struct worker *worker, const struct batch *batch, struct error *err)
{
	struct collected_vm *vm = NULL;
	int ret = 0;

	for (uint32_t i = 0;
	     !ret && i < batch->count && batch->samples[i].sample->time <= worker->stop_at; i++) {
		const struct drained *drained = &batch->samples[i];

		vm = vm_of(worker, batch, drained->sample, vm);
		ret = take_sample(vm, drained, err);
		if (!ret && i % 256 == 0)
			ret = bound_profile(worker, err);
	}
	return ret;
}

int worker_take_samples(struct worker *worker, struct error *err)
{
	GQueue batches;
	int ret = 0;

	drain_take(&worker->drain, &batches);
	worker->now = worker_clock();
	for (GList *link = batches.head; link; link = link->next)
		look_ahead(worker, link->data);
	for (GList *link = batches.head; link && !ret; link = link->next)
		ret = take_batch(worker, link->data, err);
	g_queue_clear_full(&batches, g_free);
	return ret;
}

void worker_visit_sleepers(struct worker *worker, struct session *session, bool tell)
{
	struct collect_client *client = worker->client;
	struct account *account;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, session->accounts);
	while (g_hash_table_iter_next(&iter, NULL, (gpointer *)&account)) {
		struct collected_vm *vm = account->vm;
		struct sample where;

		if (!(account->latest.flags & GUESTCC_VCPU_ASLEEP) || (!tell && vm->kernel))
			continue;
		vm_set_time(vm, worker->now);
		resume_asleep(vm, &account->latest, worker->stack);
		if (!tell)
			continue;
		where = make_sample(vm, &account->latest.who, worker->stack);
		where.weight = 0;
		where.activity = ACTIVITY_GUEST_KERNEL;
		client->asleep(client, &where);
	}
}
