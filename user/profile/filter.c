// SPDX-License-Identifier: GPL-2.0
#include "profile/filter.h"

#include <stdio.h>

static bool listed(GPtrArray *list, const char *word)
{
	return !list || g_ptr_array_find_with_equal_func(list, word, g_str_equal, NULL);
}

static bool vm_passes(const struct filter *f, uint32_t id)
{
	const struct vm *vm = profile_vm(f->profile, id);
	char pid[16];

	snprintf(pid, sizeof(pid), "%u", vm->pid);
	return listed(f->vms, profile_string(f->profile, vm->name)) || (id && listed(f->vms, pid));
}

static bool task_passes(const struct filter *f, uint32_t id)
{
	const struct task *task = profile_task(f->profile, id);

	return vm_passes(f, task->vm) && listed(f->comms, profile_string(f->profile, task->comm));
}

static bool event_passes(const struct filter *f, uint32_t id)
{
	return listed(f->events, profile_string(f->profile, profile_event(f->profile, id)->name));
}

/* Strings are compared once for each id, not for each sample. */
static bool remembered(const struct filter *f, GByteArray *verdicts, uint32_t id,
		       bool (*passes)(const struct filter *f, uint32_t id))
{
	while (verdicts->len <= id) {
		uint8_t verdict = passes(f, verdicts->len);

		g_byte_array_append(verdicts, &verdict, 1);
	}
	return verdicts->data[id];
}

static bool vcpu_passes(const struct filter *f, int32_t vcpu)
{
	for (unsigned int i = 0; f->vcpus && i < f->vcpus->len; i++)
		if (g_array_index(f->vcpus, int32_t, i) == vcpu)
			return true;
	return !f->vcpus;
}

static void moment_anchor(struct moment *moment, uint64_t first)
{
	if (moment->relative)
		moment->ns += first;
	moment->relative = false;
}

static int filter_sample(struct sink *sink, const struct sample *s, struct error *err)
{
	struct filter *f = (struct filter *)sink;

	moment_anchor(&f->from, s->time);
	moment_anchor(&f->to, s->time);
	if (s->time < f->from.ns || s->time > f->to.ns || !vcpu_passes(f, s->vcpu) ||
	    !remembered(f, f->task_verdicts, s->task, task_passes) ||
	    !remembered(f, f->event_verdicts, s->event, event_passes)) {
		f->refused++;
		return 0;
	}
	f->passed++;
	return f->next->sample ? f->next->sample(f->next, s, err) : 0;
}

/* Keeps the share of @t that lies in the range, as if it were spread evenly. */
static bool clip_to_range(const struct filter *f, struct vcpu_time *t)
{
	uint64_t from = MAX(t->time - MIN(t->wall_ns, t->time), f->from.ns);
	uint64_t to = MIN(t->time, f->to.ns);
	double share;

	if (f->from.relative || from > to)
		return false;
	if (f->to.relative || to - from >= t->wall_ns)
		return true;
	share = (double)(to - from) / t->wall_ns;
	t->time = to;
	t->wall_ns = to - from;
	t->run_ns *= share;
	t->wait_ns *= share;
	for (int i = 0; i < LOSS_COUNT; i++)
		t->lost[i] *= share;
	return true;
}

static int filter_vcpu_time(struct sink *sink, const struct vcpu_time *time, struct error *err)
{
	struct filter *f = (struct filter *)sink;
	struct vcpu_time part = *time;

	/* A vCPU's time cannot be divided among the guest's tasks. */
	if (f->comms || !vm_passes(f, time->vm) || !vcpu_passes(f, time->vcpu) ||
	    !clip_to_range(f, &part))
		return 0;
	return f->next->vcpu_time(f->next, &part, err);
}

static int filter_note(struct sink *sink, const char *line, struct error *err)
{
	struct sink *next = ((struct filter *)sink)->next;

	return next->note(next, line, err);
}

static int filter_flush(struct sink *sink, struct error *err)
{
	struct sink *next = ((struct filter *)sink)->next;

	return next->flush(next, err);
}

static int filter_forget(struct sink *sink, struct error *err)
{
	struct filter *f = (struct filter *)sink;

	g_byte_array_set_size(f->task_verdicts, 0);
	g_byte_array_set_size(f->event_verdicts, 0);
	return f->next->forget(f->next, err);
}

struct sink *filter_attach(struct filter *f, const struct profile *profile, struct sink *next)
{
	if (!f->vms && !f->comms && !f->events && !f->vcpus && !f->start.given && !f->end.given)
		return next;
	f->from = f->start;
	f->to = f->end.given ? f->end : (struct moment){ UINT64_MAX };
	f->passed = f->refused = 0;
	f->profile = profile;
	f->next = next;
	f->task_verdicts = f->task_verdicts ?: g_byte_array_new();
	f->event_verdicts = f->event_verdicts ?: g_byte_array_new();
	f->sink = (struct sink){
		.sample = filter_sample,
		.vcpu_time = next->vcpu_time ? filter_vcpu_time : NULL,
		.note = next->note ? filter_note : NULL,
		.flush = next->flush ? filter_flush : NULL,
		.forget = next->forget ? filter_forget : NULL,
	};
	return &f->sink;
}

void filter_release(struct filter *f)
{
	g_clear_pointer(&f->vms, g_ptr_array_unref);
	g_clear_pointer(&f->comms, g_ptr_array_unref);
	g_clear_pointer(&f->events, g_ptr_array_unref);
	g_clear_pointer(&f->vcpus, g_array_unref);
	g_clear_pointer(&f->task_verdicts, g_byte_array_unref);
	g_clear_pointer(&f->event_verdicts, g_byte_array_unref);
}
