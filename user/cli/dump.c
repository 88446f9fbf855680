// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdio.h>

#include "base/scoped.h"
#include "cli/targets.h"
#include "profile/label.h"

struct vcpu_view {
	uint32_t vm;
	int32_t vcpu;
	struct sample seen; /* the latest, if @was_seen */
	struct sample resting; /* if @asleep */
	bool was_seen, asleep;
};

struct dump {
	struct collect_client client;
	struct sink sink;
	const struct profile *profile;
	struct intern ids;
	GArray *vcpus;
};

static struct dump *dump_of(struct sink *sink)
{
	return (struct dump *)((char *)sink - offsetof(struct dump, sink));
}

static struct vcpu_view *view_of(struct dump *d, uint32_t vm, int32_t vcpu)
{
	uint32_t key[4] = { vm, vcpu, true };
	uint32_t index = intern_add(&d->ids, key, sizeof(key)) - 1;

	if (index == d->vcpus->len)
		g_array_append_vals(d->vcpus, &(struct vcpu_view){ vm, vcpu }, 1);
	return &g_array_index(d->vcpus, struct vcpu_view, index);
}

static int take_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct dump *d = dump_of(sink);
	struct vcpu_view *view =
		view_of(d, profile_task(d->profile, sample->task)->vm, sample->vcpu);

	if (sample->time >= view->seen.time)
		view->seen = *sample;
	view->was_seen = true;
	return 0;
}

static int take_time(struct sink *sink, const struct vcpu_time *time, struct error *err)
{
	view_of(dump_of(sink), time->vm, time->vcpu);
	return 0;
}

static void take_sleeper(struct collect_client *client, const struct sample *where)
{
	struct dump *d = (struct dump *)client;
	struct vcpu_view *view = view_of(d, profile_task(d->profile, where->task)->vm, where->vcpu);

	view->resting = *where;
	view->asleep = true;
}

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	((struct dump *)client)->profile = profile;
	return 0;
}

static void print_frame(const struct profile *profile, const struct frame *frame)
{
	g_autofree char *name = label_frame(profile, frame), *object = label_object(profile, frame);

	printf("    %-12s  %s", label_space(frame->space), name);
	if (frame->flags & FRAME_INLINED)
		fputs(" (inlined)", stdout);
	else if (frame->name && frame->space != SPACE_EXIT)
		printf("+0x%x", frame->name_off);
	if (frame->name && *object)
		printf(*object == '[' ? "  %s" : "  (%s)", object);
	putchar('\n');
}

static void print_stack(const struct profile *profile, const struct sample *sample)
{
	const struct task *task = profile_task(profile, sample->task);
	g_autofree char *comm = label_printable(profile_string(profile, task->comm));

	if (task->comm)
		printf(", in %s (pid %d)", comm, task->pid);
	putchar('\n');
	for (uint32_t id = sample->stack; id; id = profile_stack(profile, id)->callers)
		print_frame(profile, profile_frame(profile, profile_stack(profile, id)->frame));
	if (sample->end != GUESTCC_END_ROOT && sample->end != GUESTCC_END_NULL)
		printf("    the stack ends early: %s\n", label_end(sample->end));
}

static void print_vcpu(const struct profile *profile, const struct vcpu_view *view)
{
	static const char *const doing[ACTIVITY_COUNT] = {
		[ACTIVITY_GUEST_USER] = "running user code",
		[ACTIVITY_GUEST_KERNEL] = "running kernel code",
		[ACTIVITY_EXIT] = "in an exit",
		[ACTIVITY_HALT_POLL] = "halted, while the host polls",
		[ACTIVITY_VMM] = "in the VMM",
		[ACTIVITY_HOST] = "in the host",
	};
	g_autofree char *vm = label_vm(profile, view->vm);

	printf("%s (pid %u), vCPU %d: ", vm, profile_vm(profile, view->vm)->pid, view->vcpu);
	if (view->asleep && view->resting.stack) {
		fputs("halted", stdout);
		print_stack(profile, &view->resting);
	} else if (view->was_seen) {
		fputs(view->asleep ? "halted; last seen " : "", stdout);
		fputs(doing[view->seen.activity], stdout);
		print_stack(profile, &view->seen);
	} else {
		puts(view->asleep ? "halted, and not seen running; a longer -d may catch it" :
				    "not seen running: it is paused, or waits in the VMM");
	}
}

static int by_vcpu(const void *a, const void *b)
{
	const struct vcpu_view *x = a, *y = b;

	return x->vm != y->vm ? (int)(x->vm - y->vm) : x->vcpu - y->vcpu;
}

static int finish(struct collect_client *client, const struct collect_totals *totals, int ret,
		  struct error *err)
{
	struct dump *d = (struct dump *)client;

	if (!ret && !d->vcpus->len)
		return fail(err, ENODATA, "no vCPU is in use; is the VM paused, or not started?");
	g_array_sort(d->vcpus, by_vcpu);
	for (unsigned int i = 0; !ret && i < d->vcpus->len; i++) {
		fputs(i ? "\n" : "", stdout);
		print_vcpu(d->profile, &g_array_index(d->vcpus, struct vcpu_view, i));
	}
	return ret ?: fflush(stdout) ? fail_errno(err, "cannot write to standard output") : 0;
}

static int dump_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	g_autoptr(GArray) vcpus = g_array_new(false, false, sizeof(struct vcpu_view));
	SCOPED(name_options) names = {};
	SCOPED(targets) targets = {};
	struct collect_options options = { COLLECT_DEFAULTS, .duration_ns = 500000000,
					   .names = &names, .notices = &stderr_notices };
	struct dump d = {
		.client = { .start = start,
			    .sink = &d.sink,
			    .asleep = take_sleeper,
			    .finish = finish },
		.sink = { take_sample, take_time },
		.vcpus = vcpus,
	};
	const struct opt opts[] = {
		OPTS_TARGETS(&targets),
		OPTS_SAMPLING(&options),
		OPT_SECONDS('d', "duration", &options.duration_ns,
			    "watch for this long first (0.5)"),
		OPTS_NAMES(&names),
		{},
	};

	options_parse_all(cmd, opts, argc, argv);
	return targets_choose(&targets, cmd, argv + argc, &options, err) ?:
		       collect(&options, &d.client, err);
}

COMMAND(dump, .summary = "print each vCPU's stack now, as for a hung guest",
	.usage = "(-p PID[,PID] | --vm NAME | --all) [OPTIONS]",
	.examples = "guestcc dump --vm web1\n", .run = dump_run);
