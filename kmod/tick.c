// SPDX-License-Identifier: GPL-2.0
/* From a counter's overflow to the thread and vCPU that it belongs to. */
#include <linux/file.h>

#include "sampler.h"
#include "vcpu.h"

/* Outside KVM's ioctls only a reference to its file keeps the vCPU from being freed under us. */
static void sample_in_vmm(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
			  struct guestcc_thread *thread)
{
	struct file *file = guestcc_file_get(current->files, READ_ONCE(thread->fd));
	struct kvm_vcpu *vcpu = file ? guestcc_vcpu_of_file(file) : NULL;

	if (vcpu && (vcpu != thread->vcpu || vcpu->kvm->mm != current->mm ||
		     rcu_access_pointer(vcpu->pid) != thread->pid))
		vcpu = NULL;
	guestcc_sample(cpu, tick, thread, vcpu, false);
	if (file)
		fput(file);
}

/* Context: hard IRQ. */
static void take_tick(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
		      struct kvm_vcpu *vcpu)
{
	struct guestcc_sampler *sampler = cpu->sampler;
	struct guestcc_thread *thread;

	rcu_read_lock();
	thread = guestcc_threads_find(&sampler->threads, task_pid(current));
	/* Pairs with the release in guestcc_threads_add(). */
	if (vcpu && (!thread || smp_load_acquire(&thread->vcpu) != vcpu))
		thread = guestcc_threads_add(&sampler->threads, current, vcpu, sampler->period_ns);
	if (thread && !thread->encrypted) {
		guestcc_thread_note_times(thread, current);
		WRITE_ONCE(thread->ticks, thread->ticks + 1);
		if (vcpu)
			guestcc_sample(cpu, tick, thread, vcpu, true);
		else
			sample_in_vmm(cpu, tick, thread);
	}
	rcu_read_unlock();
}

/* The interrupt comes before the guest can resume, for a pending one would exit it at once. */
static void take_nmi_tick(struct irq_work *work)
{
	struct guestcc_sampler_cpu *cpu = container_of(work, typeof(*cpu), after_nmi);

	if (cpu->nmi_tick.task == current)
		take_tick(cpu, &cpu->nmi_tick, guestcc_vcpu_current());
	/* Pairs with the acquire in guestcc_tick(). */
	smp_store_release(&cpu->nmi_pending, false);
}

static void classify(struct guestcc_tick *tick, struct kvm_vcpu *vcpu, struct pt_regs *regs)
{
	tick->task = current;
	tick->in_guest = vcpu && guestcc_arch_in_guest(vcpu);
	tick->in_user = user_mode(regs);
	tick->ip = instruction_pointer(regs);
	tick->depth = 0;
}

/*
 * Context: the timer's hard IRQ, or the PMU's interrupt, which can be an NMI. SRCU cannot be used
 * in an NMI, so there the tick is only classified. One that is dropped shows as missing time.
 */
void guestcc_tick(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct guestcc_sampler *sampler = event->overflow_handler_context;
	struct guestcc_sampler_cpu *cpu = this_cpu_ptr(sampler->cpus);
	struct kvm_vcpu *vcpu = guestcc_vcpu_current();

	if (in_hardirq() && !in_nmi()) {
		classify(&cpu->tick, vcpu, regs);
		take_tick(cpu, &cpu->tick, vcpu);
		return;
	}
	/* Pairs with the release in take_nmi_tick(). */
	if (smp_load_acquire(&cpu->nmi_pending))
		return;
	WRITE_ONCE(cpu->nmi_pending, true);
	classify(&cpu->nmi_tick, vcpu, regs);
	if (sampler->max_frames && !cpu->nmi_tick.in_guest)
		guestcc_sample_save_host_stack(&cpu->nmi_tick);
	irq_work_queue(&cpu->after_nmi);
}

void guestcc_tick_init(struct guestcc_sampler *sampler)
{
	int i;

	for_each_possible_cpu(i) {
		struct guestcc_sampler_cpu *cpu = per_cpu_ptr(sampler->cpus, i);

		cpu->sampler = sampler;
		cpu->after_nmi = IRQ_WORK_INIT_HARD(take_nmi_tick);
	}
}

/* Waits for the ticks that NMIs have left behind. The counters are already gone. */
void guestcc_tick_sync(struct guestcc_sampler *sampler)
{
	int i;

	for_each_possible_cpu(i)
		irq_work_sync(&per_cpu_ptr(sampler->cpus, i)->after_nmi);
}
