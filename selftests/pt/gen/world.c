// SPDX-License-Identifier: GPL-2.0
#include "world.h"

#include <err.h>
#include <sys/stat.h>

#include "perfdata/sideband.h"

#define PIECE_SIZE (200 << 10)
#define SNAPSHOT_SIZE 5000

/* PID in @name stands for @pid. */
static char *in_dir(const struct world *w, const char *name, int pid)
{
	g_autofree char *number = g_strdup_printf("%d", pid);
	g_autoptr(GString) path = g_string_new(name);

	g_string_replace(path, "PID", number, 1);
	return g_build_filename(w->settings->dir, path->str, NULL);
}

static FILE *create(const struct world *w, const char *name)
{
	g_autofree char *path = g_build_filename(w->settings->dir, name, NULL);
	FILE *file = fopen(path, "w");

	if (!file)
		err(1, "%s", path);
	return file;
}

static struct thread *add_thread(struct system *system, int pid, int tid, const char *comm,
				 const struct execution *run)
{
	struct thread *thread = g_new0(struct thread, 1);
	struct moment_on_cpu before = { 0, 0, pid, tid };

	*thread = (struct thread){
		pid, tid, run, .frames = g_array_new(false, false, sizeof(struct frame_of_thread))
	};
	recorder_comm(&system->recorder, before, comm);
	if (run)
		recorder_mappings(&system->recorder, before, run);
	g_queue_push_tail(&system->ready, thread);
	return thread;
}

static void add_programs(const struct world *w, struct system *system, const GPtrArray *executions)
{
	for (unsigned int i = 0; i < executions->len * w->settings->copies; i++) {
		const struct execution *run = executions->pdata[i % executions->len];

		add_thread(system, 100 + i, 100 + i, run->comm, run);
	}
}

static void open_system(const struct world *w, struct system *system, const char *dir,
			const char *data, const char *kernel_dir)
{
	g_autofree char *dir_path = in_dir(w, dir, system->pid),
			*data_path = in_dir(w, data, system->pid);
	g_autofree char *kernel_path = in_dir(w, kernel_dir, system->pid);

	mkdir(dir_path, 0700);
	recorder_open(&system->recorder, data_path);
	system->next_cr3 = 0x100000;
	if (system->kernel)
		kernel_publish(system->kernel, kernel_path, &system->recorder);
}

/* With a name of the user's choice the threads are made last to first, so that no order tells. */
static void add_vcpus(struct world *w, struct system *vm)
{
	const struct settings *s = w->settings;

	for (int i = 0; i < s->vcpus; i++) {
		int number = s->thread_names ? s->vcpus - 1 - i : i;
		g_autofree char *name = g_strdup_printf("CPU %d/KVM", number);
		struct thread *thread = add_thread(&w->host, vm->pid, vm->pid + 1 + i,
						   s->thread_names ?: name, NULL);
		struct sideband_vcpu record = { number, thread->tid, vm->clock.offset,
						vm->clock.scale * SIDEBAND_RATIO_ONE };

		thread->vcpu = g_new(struct vcpu, 1);
		*thread->vcpu = (struct vcpu){ { vm, number }, (uint64_t)thread->tid << 12 };
		if (s->sideband)
			recorder_put(&vm->recorder, (struct moment_on_cpu){ FIRST_TSC / 2 },
				     SIDEBAND_RECORD_VCPU, 0, &record, sizeof(record), NULL);
	}
}

static void add_vm(struct world *w, int index, const GPtrArray *executions)
{
	const struct execution *first = executions->pdata[0];
	const struct settings *s = w->settings;
	struct system *vm = &w->vms[index];

	vm->pid = FIRST_VM_PID + 1000 * index;
	vm->kernel = kernel_open(first->bits == 64 ? "guest64" : "guest32");
	vm->clock = (struct guest_clock){ index % 2 ? 77000000000000 : -400000000000, s->scale };
	vm->recorder = (struct recorder){
		.guest = &vm->clock, s->vcpus, .is_sideband = s->sideband, .omit = s->omit
	};
	if (s->sideband)
		open_system(w, vm, "host", "host/" SIDEBAND_PREFIX "PID", "host/kcore_dir__PID");
	else
		open_system(w, vm, "guestPID", "guestPID/data", "guestPID/kcore_dir");
	add_programs(w, vm, executions);
	recorder_put(&vm->recorder, (struct moment_on_cpu){}, PERF_RECORD_FINISHED_INIT, 0, NULL, 0,
		     NULL);
	recorder_comm(&w->host.recorder, (struct moment_on_cpu){ 0, 0, vm->pid, vm->pid }, "vmm");
	if (s->guest_code)
		recorder_mappings(&w->host.recorder,
				  (struct moment_on_cpu){ 0, 0, vm->pid, vm->pid }, first);
	if (s->host_samples)
		recorder_put(&w->host.recorder, (struct moment_on_cpu){}, PERF_RECORD_MMAP,
			     PERF_RECORD_MISC_GUEST_KERNEL,
			     (uint64_t[]){ 0, vm->kernel->_text, 1 << 30, vm->kernel->_text }, 32,
			     "[guest.kernel.kallsyms]_text");
	add_vcpus(w, vm);
}

static void add_cpus(struct world *w)
{
	const struct settings *s = w->settings;

	w->cpus = g_new0(struct cpu, s->cpus);
	for (int i = 0; i < s->cpus; i++) {
		w->cpus[i] = (struct cpu){
			{ &w->host, i },
			{ s->per_thread ? -1 : i, s->cyc, s->timeless, s->no_return_compression,
			  s->long_tnt, s->start_in_guest, s->psb_bytes, w->truth },
			.awaits_guest = s->start_in_guest,
		};
		tracer_init(&w->cpus[i].tracer, FIRST_TSC + 1234 * i);
	}
}

static struct cpu *earliest_cpu(const struct world *w)
{
	struct cpu *first = NULL;

	for (struct cpu *cpu = w->cpus; cpu < w->cpus + w->settings->cpus; cpu++)
		if (!cpu->is_done && (!first || cpu->tracer.tsc < first->tracer.tsc))
			first = cpu;
	return first;
}

static void take_trace(struct world *w, struct cpu *cpu)
{
	struct recorder *r = &w->host.recorder;
	int number = cpu->core.number;

	if (!w->settings->gaps || ++cpu->pieces % 3) {
		recorder_trace(r, &cpu->tracer, number,
			       w->settings->per_thread ? 100 + number : -1);
		return;
	}
	recorder_put(r, (struct moment_on_cpu){ cpu->tracer.tsc, number, 100, 100 },
		     PERF_RECORD_AUX, 0, (uint64_t[]){ 0, 0, PERF_AUX_FLAG_TRUNCATED }, 24, NULL);
	tracer_rewind(&cpu->tracer);
	g_byte_array_set_size(r->tails[number], 0);
}

static void run_cpus(struct world *w)
{
	const struct settings *s = w->settings;

	for (struct cpu *cpu; (cpu = earliest_cpu(w));) {
		cpu_run(w, cpu);
		if (s->no_trace)
			tracer_rewind(&cpu->tracer);
		else if (cpu->is_done ||
			 cpu->tracer.len > (s->snapshot ? SNAPSHOT_SIZE : PIECE_SIZE))
			take_trace(w, cpu);
	}
}

void world_run(const struct settings *s, const GPtrArray *executions)
{
	struct world w = { s, .vms = g_new0(struct system, s->vms),
			   .random = g_rand_new_with_seed(s->seed) };

	mkdir(s->dir, 0700);
	w.truth = s->no_truth ? NULL : create(&w, "truth");
	w.stacks = s->stacks ? create(&w, "stacks") : NULL;
	add_cpus(&w);
	w.host.kernel = s->kernel || s->vms ? kernel_open("host64") : NULL;
	w.host.recorder =
		(struct recorder){ &w.cpus->tracer, NULL,	    s->cpus,	    s->per_thread,
				   s->snapshot,	    !w.host.kernel, s->host_samples };
	if (w.host.kernel)
		open_system(&w, &w.host, "host", "host/data", "host/kcore_dir");
	else
		open_system(&w, &w.host, ".", "host", ".");
	for (int i = 0; i < s->vms; i++)
		add_vm(&w, i, executions);
	if (!s->vms)
		add_programs(&w, &w.host, executions);
	recorder_put(&w.host.recorder, (struct moment_on_cpu){}, PERF_RECORD_FINISHED_INIT, 0, NULL,
		     0, NULL);
	run_cpus(&w);
	for (int i = 0; i < s->vms; i++)
		recorder_close(&w.vms[i].recorder);
	recorder_close(&w.host.recorder);
}
