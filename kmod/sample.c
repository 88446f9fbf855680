// SPDX-License-Identifier: GPL-2.0
/* Writes one tick's record. Context: hard IRQ, but where a function says otherwise. */
#include <linux/moduleparam.h>
#include <linux/stacktrace.h>

#include "sampler.h"
#include "vcpu.h"

/* The user's mark and address, the kernel's mark, and its frames. */
#define HOST_CHAIN_WORDS (GUESTCC_HOST_FRAMES + 3)

/* What a CPU may save up, so that a burst of deep stacks is not cut short. */
#define MAX_CREDIT_NS (20 * NSEC_PER_MSEC)

static unsigned int cpu_percent = 4;
module_param(cpu_percent, uint, 0644);
MODULE_PARM_DESC(cpu_percent, "Share of each CPU beyond which samples carry the address only");

/* One for all sessions, or several collectors would add up. */
static DEFINE_PER_CPU(struct allowance {
	u64 since;
	s64 credit_ns;
}, allowance);

static bool may_unwind(u64 now)
{
	struct allowance *own = this_cpu_ptr(&allowance);
	u64 elapsed = min_t(u64, now - own->since, NSEC_PER_SEC);

	own->since = now;
	own->credit_ns += elapsed * min(READ_ONCE(cpu_percent), 100U) / 100;
	own->credit_ns = clamp_t(s64, own->credit_ns, -MAX_CREDIT_NS, MAX_CREDIT_NS);
	return own->credit_ns > 0;
}

static void pay_for_unwinding(u64 began)
{
	this_cpu_ptr(&allowance)->credit_ns -= ktime_get_mono_fast_ns() - began;
}

u32 guestcc_sample_max_size(u32 max_frames)
{
	return sizeof(struct guestcc_sample) + sizeof(struct guestcc_task) +
	       sizeof(struct guestcc_cpu) +
	       (GUESTCC_CHAIN_WORDS(max_frames + 1) + HOST_CHAIN_WORDS) * sizeof(u64);
}

/* Context: the tick's own interrupt or NMI. */
void guestcc_sample_save_host_stack(struct guestcc_tick *tick)
{
	if (!tick->in_user)
		tick->depth = stack_trace_save(tick->frames, GUESTCC_HOST_FRAMES, 0);
}

/* The saved stack starts in this module: keep what the interrupt found. */
static u64 *put_host_chain(u64 *out, const struct guestcc_tick *tick, bool in_kvm)
{
	unsigned int i = 0;

	if (!tick->in_user) {
		*out++ = GUESTCC_MARK_HOST_KERNEL;
		*out++ = tick->ip;
		while (i < tick->depth && tick->frames[i++] != tick->ip)
			;
		while (i < tick->depth)
			*out++ = tick->frames[i++];
	}
	if (!in_kvm) {
		*out++ = GUESTCC_MARK_HOST_USER;
		*out++ = instruction_pointer(task_pt_regs(current));
	}
	return out;
}

/*
 * A timer that expires while KVM has interrupts off is taken as if it came from the guest, so only
 * the reason for the exit can tell that the guest had already left.
 */
static void set_place(struct guestcc_sample *sample, const struct guestcc_tick *tick,
		      const struct guestcc_stack *stack, bool in_kvm)
{
	sample->header.misc = tick->in_user ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	if (!in_kvm) {
		sample->place = GUESTCC_IN_VMM;
	} else if (stack && tick->in_guest && stack->guest.exit_is_interrupt) {
		sample->place = GUESTCC_IN_GUEST;
		sample->header.misc = stack->unwind.regs.flags & GUESTCC_REGS_USER ?
					      PERF_RECORD_MISC_GUEST_USER :
					      PERF_RECORD_MISC_GUEST_KERNEL;
	} else {
		sample->place = stack && stack->guest.halted ? GUESTCC_IN_HALT_POLL : GUESTCC_IN_EXIT;
	}
}

/* Starts the guest's chain. Returns why it cannot go beyond the address, or 0. */
static int start_chain(struct guestcc_sampler *sampler, struct guestcc_stack *stack, u64 *chain,
		       bool affordable)
{
	struct unwind *unwind = &stack->unwind;

	unwind->chain = chain;
	unwind->len = 0;
	unwind->frames = 0;
	unwind->switches = 0;
	unwind->max_frames = sampler->max_frames;
	if (sampler->kernel_only && (unwind->regs.flags & GUESTCC_REGS_USER || stack->guest.opaque))
		return stack->guest.opaque ?: GUESTCC_END_USER_BOUNDARY;
	guestcc_unwind_start(unwind);
	if (stack->guest.opaque)
		return stack->guest.opaque;
	if (!sampler->max_frames)
		return GUESTCC_END_NOT_ASKED;
	return affordable ? 0 : GUESTCC_END_BUDGET;
}

/* As the ring fills, copies go first: a sample is worth more than another's outer frames. */
static u32 room_for_copy(struct guestcc_sampler *sampler, const struct guestcc_ring_slot *slot)
{
	s64 room = (s64)slot->room - sampler->rings.size / 4 - sampler->max_sample;

	return clamp_t(s64, room, 0, sampler->max_copy);
}

/* Adds what follows the chains. Returns whether the collector should hear of it at once. */
static bool put_parts(struct guestcc_sampler *sampler, struct guestcc_stack *stack,
		      const struct guestcc_ring_slot *slot, void **out)
{
	struct guestcc_sample *sample = slot->record;
	bool unknown_task = false;
	u32 room = room_for_copy(sampler, slot);
	u64 top = 0;

	if (stack->has_task) {
		struct guestcc_task *task = *out;

		*task = stack->task;
		*out = task + 1;
		sample->has |= GUESTCC_HAS_TASK;
	}
	if (!stack->plan && sampler->max_copy) {
		struct guestcc_cpu *cpu = *out;

		*cpu = stack->guest.cpu;
		*out = cpu + 1;
		sample->has |= GUESTCC_HAS_CPU;
	}
	if (!stack->wants_copy)
		return false;
	if (stack->has_task && stack->resume.flags & GUESTCC_REGS_USER) {
		struct guestcc_hint *hint =
			&sampler->rings.control->hints[stack->task.key % GUESTCC_HINTS];

		unknown_task = READ_ONCE(hint->key) != stack->task.key;
		top = unknown_task ? 0 : READ_ONCE(hint->top);
	}
	if (room > sizeof(struct guestcc_copy)) {
		*out += guestcc_stack_copy(stack, *out, room, top);
		sample->has |= GUESTCC_HAS_COPY;
	} else if (stack->plan) {
		sample->end = GUESTCC_END_COPY;
	}
	return unknown_task;
}

void guestcc_sample(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
		    struct guestcc_thread *thread, struct kvm_vcpu *vcpu, bool in_kvm)
{
	enum guestcc_access access =
		tick->in_guest && in_kvm ? GUESTCC_ACCESS_IN_GUEST : GUESTCC_ACCESS_OWN_THREAD;
	struct guestcc_sampler *sampler = cpu->sampler;
	struct guestcc_stack *stack = &cpu->stack;
	bool affordable, walks = false, urgent = false;
	struct guestcc_ring_slot slot;
	struct guestcc_sample *sample;
	void *out;

	guestcc_ring_begin(&sampler->rings, &slot);
	if (slot.room < sampler->max_sample) {
		WRITE_ONCE(thread->lost, thread->lost + 1);
		return;
	}
	sample = slot.record;
	*sample = (struct guestcc_sample){
		.header.type = GUESTCC_RECORD_SAMPLE,
		.time = ktime_get_mono_fast_ns(),
		.who = thread->who,
		.end = GUESTCC_END_NO_STATE,
	};
	affordable = may_unwind(sample->time);
	if (!vcpu ||
	    !guestcc_ops->get_state(vcpu, access, &thread->cookie, &stack->guest, &stack->unwind.regs))
		stack = NULL;
	set_place(sample, tick, stack, in_kvm);
	if (stack) {
		sample->root = stack->guest.cpu.paging.root;
		sample->exit = stack->guest.exit;
		sample->end = start_chain(sampler, stack, sample->chains, affordable);
		if (!stack->guest.opaque && (affordable || sampler->max_copy)) {
			walks = true;
			guestcc_ram_begin(&stack->ram, vcpu->kvm, &cpu->ram_cache);
			guestcc_stack_identify(stack, sampler, thread->who.vm);
			sample->plan = stack->plan ? stack->plan->args.id : 0;
			sample->end = sample->end ?: guestcc_stack_walk(stack, sampler);
		}
		sample->guest_len = stack->unwind.len;
	}
	out = sample->chains + sample->guest_len;
	if (sample->place != GUESTCC_IN_GUEST) {
		if (tick == &cpu->tick && affordable && sampler->max_frames)
			guestcc_sample_save_host_stack(tick);
		out = put_host_chain(out, tick, in_kvm);
		sample->host_len = (u64 *)out - sample->chains - sample->guest_len;
	}
	if (walks) {
		urgent = put_parts(sampler, stack, &slot, &out);
		guestcc_ram_end(&stack->ram);
	}
	sample->header.size = out - slot.record;
	pay_for_unwinding(sample->time);
	guestcc_ring_commit(&sampler->rings, &slot, sample->header.size, urgent);
}
