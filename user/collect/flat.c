// SPDX-License-Identifier: GPL-2.0
#include "collect/flat.h"

#include <signal.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/scoped.h"
#include "collect/thread_event.h"
#include "collect/usage.h"

#define BEAT_NS 100000000
#define SECOND_NS 1000000000
#define PROFILE_BYTES_MAX (4U << 20)
#define MISSING                                                                                    \
	"the module is not loaded, so each sample is one address, with no stack, process or name " \
	"from the guest; \"guestcc doctor\" says how to load it"

/* Every thread of a VMM is sampled, for only a sample in the guest proves that it runs a vCPU. */
struct thread {
	struct vmm vmm;
	pid_t tid;
	int32_t vcpu; /* -1 if unknown */
	bool runs_vcpu;
	struct thread_event event;
	uint64_t counted_at, run_ns, wait_ns;
};

struct flat {
	const struct collect_options *options;
	struct collect_client *client;
	struct profile profile;
	struct names names;
	GHashTable *threads; /* by tid */
	GArray *vmms;
	struct collect_totals totals;
	enum machine machine;
	uint64_t period_ns;
};

static uint64_t now_ns(void)
{
	return g_get_monotonic_time() * 1000;
}

static void thread_free(void *thread)
{
	thread_event_release(&((struct thread *)thread)->event);
	g_free(thread);
}

static void flat_release(struct flat *f)
{
	g_hash_table_unref(f->threads);
	g_array_unref(f->vmms);
	names_release(&f->names);
	profile_release(&f->profile);
}

/* Without the module a vCPU's number shows only in the names that some VMMs give their threads. */
static int32_t vcpu_by_name(pid_t pid, pid_t tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/comm", pid, tid);
	g_autofree char *comm = NULL;
	int vcpu = -1;

	if (g_file_get_contents(path, &comm, NULL, NULL) &&
	    sscanf(comm, "CPU %d/KVM", &vcpu) != 1 && sscanf(comm, "fc_vcpu %d", &vcpu) != 1 &&
	    sscanf(comm, "vcpu%d", &vcpu) != 1)
		return -1;
	return MAX(vcpu, -1);
}

static void take_as_vcpu(struct flat *f, struct thread *t)
{
	t->runs_vcpu = true;
	t->vcpu = t->vmm.vcpus == 1 ? 0 : vcpu_by_name(t->vmm.pid, t->tid);
	f->totals.vcpus++;
}

static int add_threads(struct flat *f, const struct vmm *vmm, struct error *err)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", vmm->pid);
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		struct thread t = { *vmm, strtol(name, NULL, 10), -1, .counted_at = now_ns() };
		int ret;

		if (g_hash_table_contains(f->threads, GINT_TO_POINTER(t.tid)))
			continue;
		ret = thread_event_open(&t.event, f->options, t.tid, err);
		if (ret == -ESRCH)
			continue;
		if (ret)
			return ret;
		thread_times(vmm->pid, t.tid, &t.run_ns, &t.wait_ns);
		if (vcpu_by_name(vmm->pid, t.tid) >= 0)
			take_as_vcpu(f, &t);
		g_hash_table_insert(f->threads, GINT_TO_POINTER(t.tid), g_memdup2(&t, sizeof(t)));
	}
	return 0;
}

static int find_threads(struct flat *f, struct error *err)
{
	int ret = 0;

	if (f->options->all) {
		g_array_unref(f->vmms);
		f->vmms = vmm_find_all();
	}
	for (guint i = f->vmms->len; !ret && i--;) {
		struct vmm *vmm = &g_array_index(f->vmms, struct vmm, i);

		if (vmm_describe(vmm->pid, vmm, err))
			g_array_remove_index(f->vmms, i);
		else
			ret = add_threads(f, vmm, err);
	}
	return ret;
}

static uint32_t vm_of(struct flat *f, const struct thread *t)
{
	return profile_add_vm(&f->profile,
			      &(struct vm){ t->vmm.pid, 0,
					    profile_add_string(&f->profile, t->vmm.name),
					    f->machine });
}

static int take_tick(struct flat *f, struct thread *t, const struct thread_tick *tick,
		     struct error *err)
{
	unsigned int mode = tick->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sample sample = { tick->time, 1, .cpu = tick->cpu, .host_tid = t->tid,
				 .end = GUESTCC_END_NO_STATE };
	struct profile *p = &f->profile;
	struct frame frame;

	if (mode == PERF_RECORD_MISC_GUEST_USER || mode == PERF_RECORD_MISC_GUEST_KERNEL) {
		bool user = mode == PERF_RECORD_MISC_GUEST_USER;

		frame = (struct frame){ user && f->options->kernel_only ? 0 : tick->ip,
					.space = user ? SPACE_GUEST_USER : SPACE_GUEST_KERNEL };
		sample.activity = user ? ACTIVITY_GUEST_USER : ACTIVITY_GUEST_KERNEL;
		names_name_frame(&f->names, p, &frame);
		if (!t->runs_vcpu)
			take_as_vcpu(f, t);
	} else if (t->runs_vcpu) {
		bool user = mode == PERF_RECORD_MISC_USER;

		frame = (struct frame){ .name = profile_add_string(p, user ? "[VMM]" :
									     "[host kernel]"),
					.space = user ? SPACE_HOST_USER : SPACE_HOST_KERNEL };
		sample.activity = user ? ACTIVITY_VMM : ACTIVITY_HOST;
	} else {
		return 0;
	}
	sample.vcpu = t->vcpu;
	sample.stack = profile_push(p, 0, profile_add_frame(p, &frame));
	sample.task = profile_add_task(p, &(struct task){ vm_of(f, t), -1, -1 });
	sample.event =
		profile_add_event(p, &(struct event){ profile_add_string(p, f->options->event),
						      UNIT_SAMPLES, f->period_ns });
	f->totals.samples[sample.activity]++;
	return f->client->sink->sample(f->client->sink, &sample, err);
}

/* Returns 1 if the thread has gone. */
static int account(struct flat *f, struct thread *t, struct error *err)
{
	struct vcpu_time time = { now_ns(), .lost[LOSS_RING_FULL] = t->event.lost,
				  .vcpu = t->vcpu };
	uint64_t run_ns = t->run_ns, wait_ns = t->wait_ns;
	bool gone = !thread_times(t->vmm.pid, t->tid, &t->run_ns, &t->wait_ns);

	time.wall_ns = time.time - t->counted_at;
	time.run_ns = t->run_ns - run_ns;
	time.wait_ns = t->wait_ns - wait_ns;
	t->counted_at = time.time;
	t->event.lost = 0;
	if (gone || !t->runs_vcpu)
		return gone;
	time.vm = vm_of(f, t);
	f->totals.run_ns += time.run_ns;
	f->totals.lost += time.lost[LOSS_RING_FULL];
	return f->client->sink->vcpu_time(f->client->sink, &time, err);
}

static int drain(struct flat *f, bool with_accounts, struct error *err)
{
	struct thread_tick tick;
	GHashTableIter iter;
	struct thread *t;
	int ret = 0;

	g_hash_table_iter_init(&iter, f->threads);
	while (ret >= 0 && g_hash_table_iter_next(&iter, NULL, (void **)&t)) {
		for (ret = 0; !ret && thread_event_next(&t->event, &tick);)
			ret = take_tick(f, t, &tick, err);
		if (!ret && with_accounts && (ret = account(f, t, err)) > 0)
			g_hash_table_iter_remove(&iter);
	}
	return MIN(ret, 0);
}

/* Returns 1 when the client has had enough, or the last VM has gone. */
static int beat(struct flat *f, bool each_second, struct error *err)
{
	struct sink *sink = f->client->sink;
	int ret = drain(f, each_second, err) ?: each_second ? find_threads(f, err) : 0;

	ret = ret ?: sink->flush(sink, err) ?: f->client->progress(f->client, &f->totals, err);
	if (ret == COLLECT_FORGET || (!ret && profile_bytes(&f->profile) > PROFILE_BYTES_MAX)) {
		ret = sink->forget(sink, err);
		profile_release(&f->profile);
	}
	return ret ?: !f->options->all && !f->vmms->len;
}

static int sample_until_stopped(struct flat *f, struct error *err)
{
	uint64_t began = now_ns(), length = f->options->duration_ns ?: UINT64_MAX;
	sigset_t stops;
	int ret = 0;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, NULL);
	while (!ret) {
		uint64_t before = f->totals.elapsed_ns;
		bool stopped =
			sigtimedwait(&stops, NULL,
				     &(struct timespec){ 0, MIN(BEAT_NS, length - before) }) > 0;

		f->totals.elapsed_ns = now_ns() - began;
		if (stopped || f->totals.elapsed_ns >= length)
			break;
		ret = beat(f, f->totals.elapsed_ns / SECOND_NS != before / SECOND_NS, err);
	}
	return MIN(ret, 0) ?: drain(f, true, err);
}

static int prepare(struct flat *f, struct error *err)
{
	const struct collect_options *options = f->options;
	int ret = names_load(&f->names, options->names, options->notices, err);
	struct utsname host;

	uname(&host);
	f->machine = strcmp(host.machine, "aarch64") ? MACHINE_X86 : MACHINE_ARM64;
	f->period_ns = g_str_has_suffix(options->event, "-clock") ? SECOND_NS / options->hz : 0;
	g_array_set_size(f->vmms, options->pids ? options->pids->len : 0);
	for (guint i = 0; !ret && i < f->vmms->len; i++)
		ret = vmm_describe(g_array_index(options->pids, unsigned int, i),
				   &g_array_index(f->vmms, struct vmm, i), err);
	return ret ?: find_threads(f, err);
}

int collect_flat(const struct collect_options *options, struct collect_client *client,
		 struct error *err)
{
	SCOPED(flat)
	f = {
		.options = options,
		.client = client,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free),
		.vmms = g_array_new(false, true, sizeof(struct vmm)),
	};
	int ret = prepare(&f, err) ?: client->start(client, &f.profile, err);

	if (ret)
		return ret;
	client->supervisor = -1;
	notice(options->notices, MISSING);
	ret = client->sink->note(client->sink, MISSING, err) ?: sample_until_stopped(&f, err);
	return client->stop(client, client->finish(client, &f.totals, ret, err), err);
}
