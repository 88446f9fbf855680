/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sampling path: tick.c finds whose tick it is, sample.c writes the record and stack.c reads
 * the guest. None of it sleeps, allocates or faults a page in.
 */
#ifndef GUESTCC_SAMPLER_H
#define GUESTCC_SAMPLER_H

#include <linux/perf_event.h>

#include "arch/arch.h"
#include "identity.h"
#include "ram.h"
#include "ring.h"
#include "threads.h"
#include "unwind/unwind.h"

#define GUESTCC_HOST_FRAMES 48

/* What can be known only in the interrupt or NMI itself. */
struct guestcc_tick {
	struct task_struct *task; /* for comparison only */
	bool in_guest;
	bool in_user; /* the VMM's code */
	unsigned long ip;
	unsigned int depth; /* 0 until the host's stack is saved */
	unsigned long frames[GUESTCC_HOST_FRAMES];
};

/* A guest's stack while it is walked. */
struct guestcc_stack {
	struct unwind unwind;
	struct guestcc_guest guest;
	struct guestcc_ram ram;
	struct virtual_memory virt;
	const struct guestcc_live_plan *plan; /* NULL unless its canaries hold */
	const struct guestcc_code *code; /* the table last used, whose canaries hold */
	u64 code_plan; /* the serial of the plan that has it */
	u64 isolating_plan; /* that of one whose root_clear has proved to be needed */
	struct guestcc_identity identity; /* of use only with @plan */
	bool wants_copy; /* the collector can go on from @resume */
	struct guestcc_regs resume;
	u64 resume_code;
};

struct guestcc_sampler_cpu {
	struct guestcc_sampler *sampler;
	struct irq_work after_nmi;
	bool nmi_pending;
	struct guestcc_tick nmi_tick, tick;
	struct guestcc_stack stack;
	struct guestcc_ram_cache ram_cache;
};

struct guestcc_sampler {
	u32 max_frames, max_copy;
	u32 max_sample; /* bytes, without a copy of the stack */
	u32 period_ns;
	bool kernel_only;
	struct guestcc_sampler_cpu __percpu *cpus;
	struct guestcc_threads threads;
	struct guestcc_rings rings;
	struct guestcc_planner planner;
};

/* tick.c */
void guestcc_tick_init(struct guestcc_sampler *sampler);
void guestcc_tick_sync(struct guestcc_sampler *sampler);
void guestcc_tick(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs);

/* sample.c */
u32 guestcc_sample_max_size(u32 max_frames);
void guestcc_sample_save_host_stack(struct guestcc_tick *tick);
/* @vcpu is NULL if it is out of reach. @in_kvm: the thread is in one of its ioctls. */
void guestcc_sample(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
		    struct guestcc_thread *thread, struct kvm_vcpu *vcpu, bool in_kvm);

/* stack.c; between guestcc_ram_begin() and guestcc_ram_end() */
void guestcc_stack_identify(struct guestcc_stack *stack, struct guestcc_sampler *sampler, u32 vm);
enum guestcc_end guestcc_stack_walk(struct guestcc_stack *stack, bool kernel_only);
void guestcc_stack_copy(struct guestcc_stack *stack, struct guestcc_copy *copy, u32 max, u64 top);
void guestcc_stack_describe_cpu(struct guestcc_stack *stack, struct guestcc_cpu *cpu);

#endif
