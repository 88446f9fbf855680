// SPDX-License-Identifier: GPL-2.0
#include "world.h"

#include <inttypes.h>

#include "perfdata/sideband.h"

#define BATCH 100 /* instructions, before another CPU gets its turn */
#define SWITCH_TICKS (4 * MTC_TICKS)
#define LOST_INSTRUCTIONS 300

static unsigned int dice(struct world *w, unsigned int sides)
{
	return g_rand_int_range(w->random, 0, sides);
}

static struct core *running_core(struct cpu *cpu)
{
	return cpu->in_guest ? &cpu->in_guest->core : &cpu->core;
}

static const struct insn *user_insn(const struct thread *thread, unsigned int ahead)
{
	return &g_array_index(thread->run->steps, struct insn, thread->position + ahead);
}

static uint64_t next_ip(const struct thread *thread)
{
	return thread->kernel_ip ?: user_insn(thread, 0)->ip;
}

static struct moment_on_cpu moment(const struct cpu *cpu, const struct core *core,
				   const struct thread *thread)
{
	return (struct moment_on_cpu){ cpu->tracer.tsc, core->number, thread ? thread->pid : 0,
				       thread ? thread->tid : 0 };
}

/* Tells the tracer the state of whatever runs now. */
static void show(struct cpu *cpu)
{
	const struct core *core = running_core(cpu);
	const struct thread *thread = core->current;
	struct tracer *t = &cpu->tracer;

	t->who = (struct who){ core->system->pid, core->number, core->shown->tid };
	t->guest = cpu->in_guest ? &core->system->clock : NULL;
	t->cr3 = core->system->kernel ? core->cr3 : 0;
	t->bits = thread->kernel_ip ? core->system->kernel->bits : thread->run->bits;
}

static void push(struct cpu *cpu, struct thread *thread, uint64_t resume)
{
	struct frame_of_thread frame = { resume, !cpu->tracer.muted };

	g_array_append_val(thread->frames, frame);
}

static uint64_t pop(struct thread *thread)
{
	uint64_t resume = thread->frames->len ?
				  g_array_index(thread->frames, struct frame_of_thread,
						thread->frames->len - 1)
					  .resume :
				  0;

	g_array_set_size(thread->frames, thread->frames->len - !!thread->frames->len);
	return resume;
}

/* As perf shows an address in a call chain. */
static uint64_t file_offset(const struct thread *thread, uint64_t ip)
{
	for (unsigned int i = 0; thread->run && i < thread->run->mappings->len; i++) {
		const struct mapping *m = &g_array_index(thread->run->mappings, struct mapping, i);

		if (ip >= m->start && ip < m->end)
			return ip - m->start + m->offset;
	}
	return ip;
}

static void tell_stack(struct world *w, const struct cpu *cpu, const struct thread *thread)
{
	fprintf(w->stacks, "%03d %d %" PRIx64, cpu->tracer.cpu, thread->tid,
		file_offset(thread, next_ip(thread)));
	for (unsigned int i = thread->frames->len; i--;) {
		const struct frame_of_thread *frame =
			&g_array_index(thread->frames, struct frame_of_thread, i);

		if (frame->was_traced)
			fprintf(w->stacks, " %" PRIx64, file_offset(thread, frame->resume));
	}
	fputc('\n', w->stacks);
}

/* A new process gets the page tables of one that has ended, if there is one. */
static void give_cr3(struct cpu *cpu, struct system *system, struct thread *thread)
{
	thread->cr3 = GPOINTER_TO_SIZE(g_queue_pop_head(&system->free_cr3s)) ?:
			      (system->next_cr3 += 2 * PTI_BIT);
	for (uint64_t bit = 0; bit <= PTI_BIT && system->recorder.is_sideband; bit += PTI_BIT)
		recorder_put(&system->recorder, (struct moment_on_cpu){ cpu->tracer.tsc },
			     SIDEBAND_RECORD_SPACE, 0,
			     &(struct sideband_space){ thread->cr3 | bit, thread->pid },
			     sizeof(struct sideband_space), NULL);
}

/* Only a few threads take turns, so that the later ones start when others have ended. */
static struct thread *take_ready(struct cpu *cpu, struct system *system)
{
	struct thread *thread = g_queue_pop_head(&system->ready);

	if (thread && thread->stopped_at + SWITCH_TICKS > cpu->tracer.tsc)
		tracer_advance(&cpu->tracer, thread->stopped_at + SWITCH_TICKS - cpu->tracer.tsc);
	if (thread && !thread->cr3) {
		tracer_advance_to_mtc(&cpu->tracer);
		give_cr3(cpu, system, thread);
	}
	return thread;
}

static void put_aside(struct world *w, struct cpu *cpu, struct system *system,
		      struct thread *thread)
{
	thread->stopped_at = cpu->tracer.tsc;
	if (thread->has_ended)
		g_queue_push_tail(&system->free_cr3s, GSIZE_TO_POINTER(thread->cr3));
	else
		g_queue_push_nth(&system->ready, thread, w->settings->vms && !system->pid ? -1 : 1);
}

/* Makes @thread run on a core whose switch nobody sees. */
static void install(struct cpu *cpu, struct core *core, struct thread *thread)
{
	struct thread *old = core->current;
	struct recorder *r = &core->system->recorder;

	tracer_advance(&cpu->tracer, SWITCH_TICKS);
	recorder_switch(r, moment(cpu, core, old), true, thread->pid, thread->tid);
	tracer_advance(&cpu->tracer, 10);
	recorder_switch(r, moment(cpu, core, thread), false, old ? old->pid : 0,
			old ? old->tid : 0);
	tracer_advance(&cpu->tracer, SWITCH_TICKS);
	core->current = core->shown = thread;
	core->next = core->previous = NULL;
	if (!thread->has_started && thread->vcpu)
		thread->kernel_ip = core->system->kernel->vcpu_thread;
	core->cr3 = thread->cr3 | (thread->kernel_ip ? 0 : PTI_BIT);
	thread->has_started = true;
}

/* With tracing off, runs the host's next thread. */
static void start_next(struct world *w, struct cpu *cpu)
{
	struct thread *old = cpu->core.current, *thread;

	if (old)
		put_aside(w, cpu, &w->host, old);
	thread = old && w->settings->per_thread ? NULL : take_ready(cpu, &w->host);
	cpu->is_done = !thread;
	if (!thread)
		return;
	install(cpu, &cpu->core, thread);
	show(cpu);
	tracer_enable(&cpu->tracer, next_ip(thread));
}

static void leave_guest(struct cpu *cpu)
{
	uint64_t from = next_ip(cpu->in_guest->core.current);
	struct who guest = cpu->tracer.who;

	cpu->in_guest = NULL;
	cpu->core.current->kernel_ip = cpu->core.system->kernel->vm_exit;
	show(cpu);
	tracer_exit(&cpu->tracer, guest, from, cpu->core.current->kernel_ip);
}

static void end_host_thread(struct world *w, struct cpu *cpu)
{
	cpu->core.current->has_ended = true;
	tracer_interrupt(&cpu->tracer, next_ip(cpu->core.current), 0);
	start_next(w, cpu);
}

static void enter_guest(struct world *w, struct cpu *cpu, const struct insn *insn)
{
	struct vcpu *vcpu = cpu->core.current->vcpu;
	struct who host = cpu->tracer.who;

	if (!vcpu->core.current)
		install(cpu, &vcpu->core, take_ready(cpu, vcpu->core.system));
	tracer_load_vmcs(&cpu->tracer, vcpu->vmcs);
	cpu->in_guest = vcpu;
	show(cpu);
	tracer_enter(&cpu->tracer, host, insn->ip, next_ip(vcpu->core.current));
}

static void enter_kernel(struct cpu *cpu, struct thread *thread, uint64_t resume, uint64_t entry)
{
	push(cpu, thread, resume);
	thread->kernel_ip = entry;
	show(cpu);
}

/* The last instruction of an execution never runs: something takes the thread away before it. */
static void end_program(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *thread = core->current;
	uint64_t from = next_ip(thread);

	if (core->system->kernel && (core->next = take_ready(cpu, core->system))) {
		thread->has_ended = true;
		enter_kernel(cpu, thread, from, core->system->kernel->do_exit);
		tracer_interrupt(&cpu->tracer, from, thread->kernel_ip);
		return;
	}
	if (cpu->in_guest)
		leave_guest(cpu);
	end_host_thread(w, cpu);
}

static void step_user(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *thread = core->current;
	const struct insn *insn = user_insn(thread, 0);
	uint64_t next = user_insn(thread, 1)->ip;

	thread->position++;
	if (insn->class == INSN_CALL && next != insn->ip + insn->len)
		push(cpu, thread, insn->ip + insn->len);
	else if (insn->class == INSN_RET)
		pop(thread);
	if (insn->class < INSN_SYSCALL) {
		tracer_step(&cpu->tracer, insn, next);
	} else if (core->system->kernel) {
		enter_kernel(cpu, thread, next, core->system->kernel->syscall_entry);
		tracer_step(&cpu->tracer, insn, thread->kernel_ip);
	} else {
		tracer_step(&cpu->tracer, insn, 0);
		tracer_advance(&cpu->tracer, SWITCH_TICKS);
		tracer_enable(&cpu->tracer, next);
	}
}

static void switch_threads(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *next = core->next;
	const struct kernel *kernel = core->system->kernel;

	if (!next->has_started)
		g_array_append_vals(next->frames,
				    &(struct frame_of_thread){ next->vcpu ? kernel->vcpu_thread :
									    kernel->ret_from_fork },
				    1);
	next->has_started = true;
	next->kernel_ip = kernel->__switch_to;
	put_aside(w, cpu, core->system, core->current);
	core->previous = core->current;
	core->current = next;
	core->next = NULL;
	if (!cpu->in_guest)
		core->shown = next;
}

/* What the kernel does on reaching a label, before the instruction there. */
static void act(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *thread = core->current;
	struct kernel *kernel = core->system->kernel;
	struct recorder *r = &core->system->recorder;

	if (thread->kernel_ip == kernel->poke_text && w->settings->poke) {
		tracer_advance_to_mtc(&cpu->tracer);
		kernel_flip_key(kernel, r, moment(cpu, core, thread));
		tracer_advance_to_mtc(&cpu->tracer);
	} else if (thread->kernel_ip == kernel->__perf_event_task_sched_out &&
		   (core->next = core->next ?: take_ready(cpu, core->system))) {
		tracer_advance(&cpu->tracer, SWITCH_TICKS);
		recorder_switch(r, moment(cpu, core, thread), true, core->next->pid,
				core->next->tid);
	} else if (thread->kernel_ip == kernel->finish_switch && core->previous) {
		tracer_advance_to_mtc(&cpu->tracer);
		tracer_advance(&cpu->tracer, MTC_TICKS / 2);
		recorder_switch(r, moment(cpu, core, thread), false, core->previous->pid,
				core->previous->tid);
		tracer_advance_to_mtc(&cpu->tracer);
		core->shown = thread;
		core->previous = NULL;
	}
	show(cpu);
}

static uint64_t kernel_next(struct world *w, struct cpu *cpu, struct core *core,
			    const struct insn *insn)
{
	struct thread *thread = core->current;
	uint64_t after = insn->ip + insn->len;

	switch (insn->class) {
	case INSN_SET_CR3:
		if (insn->ip != core->system->kernel->__switch_to_asm)
			core->cr3 ^= PTI_BIT;
		else if (core->next)
			core->cr3 = core->next->cr3;
		if (core->next && core->system->recorder.is_sideband &&
		    insn->ip == core->system->kernel->__switch_to_asm)
			core->shown = core->next;
		return after;
	case INSN_JCC:
		return (insn->ip == core->system->kernel->unless_alone ? !core->next : dice(w, 2)) ?
			       insn->target :
			       after;
	case INSN_CALL:
		push(cpu, thread, after);
		return insn->target;
	case INSN_JMP:
		return insn->target;
	case INSN_RET:
		return pop(thread);
	case INSN_SYSRET:
	case INSN_IRET:
		pop(thread);
		return 0;
	default:
		return after;
	}
}

static void step_kernel(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *thread = core->current;
	const struct insn *insn;

	act(w, cpu, core);
	insn = kernel_insn(core->system->kernel, thread->kernel_ip);
	if (insn->class == INSN_VMENTRY) {
		enter_guest(w, cpu, insn);
		return;
	}
	thread->kernel_ip = kernel_next(w, cpu, core, insn);
	show(cpu);
	tracer_step(&cpu->tracer, insn, next_ip(thread));
	if (thread->kernel_ip == core->system->kernel->__switch_to && core->next) {
		switch_threads(w, cpu, core);
		show(cpu);
	}
}

static void interrupt(struct world *w, struct cpu *cpu, struct core *core)
{
	struct thread *thread = core->current;
	uint64_t ip = next_ip(thread);

	if (cpu->tracer.in_tx || (w->settings->tsx && !thread->kernel_ip && dice(w, 2))) {
		tracer_transaction(&cpu->tracer, ip, cpu->tracer.in_tx && dice(w, 2));
	} else if (cpu->in_guest && dice(w, 2)) {
		if (w->settings->host_samples)
			recorder_sample(&w->host.recorder,
					moment(cpu, &cpu->core, cpu->core.current),
					thread->kernel_ip ? PERF_RECORD_MISC_GUEST_KERNEL :
							    PERF_RECORD_MISC_GUEST_USER,
					ip);
		leave_guest(cpu);
	} else if (!thread->kernel_ip && core->system->kernel) {
		if (cpu->in_guest && !w->settings->sideband)
			recorder_sample(&core->system->recorder, moment(cpu, core, thread),
					PERF_RECORD_MISC_USER, ip);
		enter_kernel(cpu, thread, ip, core->system->kernel->irq_entry);
		tracer_interrupt(&cpu->tracer, ip, thread->kernel_ip);
	} else if (!thread->kernel_ip && !w->settings->per_thread) {
		tracer_interrupt(&cpu->tracer, ip, 0);
		start_next(w, cpu);
	}
}

/* A loss starts just after a conditional branch, so that all before it can be decoded. */
static void lose_or_find(struct world *w, struct cpu *cpu, struct thread *thread, bool must_find)
{
	struct tracer *t = &cpu->tracer;

	if (cpu->until_found && (must_find || !--cpu->until_found)) {
		cpu->until_found = 0;
		tracer_overflow(t, next_ip(thread));
		for (unsigned int i = 0; i < thread->frames->len; i++)
			g_array_index(thread->frames, struct frame_of_thread, i).was_traced = false;
	} else if (!t->muted && !must_find && ++cpu->until_loss > w->settings->overflow &&
		   t->tnt_count && thread->position && user_insn(thread, -1)->class == INSN_JCC) {
		tracer_flush(t);
		t->muted = true;
		cpu->until_loss = 0;
		cpu->until_found = LOST_INSTRUCTIONS;
	}
}

static void step(struct world *w, struct cpu *cpu)
{
	struct core *core = running_core(cpu);
	struct thread *thread = core->current;
	struct tracer *t = &cpu->tracer;
	bool ends = !thread->kernel_ip && thread->position + 1 == thread->run->steps->len;
	bool leaves_user = thread->kernel_ip || ends || user_insn(thread, 0)->class >= INSN_SYSCALL;

	if (w->settings->overflow)
		lose_or_find(w, cpu, thread, leaves_user);
	if (cpu->awaits_guest && cpu->in_guest && thread->position > LOST_INSTRUCTIONS) {
		cpu->awaits_guest = t->muted = false;
		t->since_psb = t->psb_bytes;
	}
	if (t->since_psb >= t->psb_bytes && !t->muted)
		tracer_psb(t, next_ip(thread));
	if (t->in_tx && leaves_user)
		tracer_transaction(t, next_ip(thread), false);
	if (ends) {
		end_program(w, cpu, core);
	} else if (!cpu->until_found && !cpu->until_event--) {
		cpu->until_event = dice(w, 2 * w->settings->slice);
		interrupt(w, cpu, core);
	} else {
		if (w->stacks && !t->muted)
			tell_stack(w, cpu, thread);
		tracer_advance(t, w->settings->ticks + (!thread->kernel_ip &&
							user_insn(thread, 0)->class >= INSN_JCC));
		(thread->kernel_ip ? step_kernel : step_user)(w, cpu, core);
	}
}

void cpu_run(struct world *w, struct cpu *cpu)
{
	if (!cpu->core.current) {
		cpu->until_event = w->settings->slice;
		tracer_psb(&cpu->tracer, 0);
		start_next(w, cpu);
	}
	for (int i = 0; i < BATCH && !cpu->is_done; i++)
		step(w, cpu);
}
