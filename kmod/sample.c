// SPDX-License-Identifier: GPL-2.0
/* Writes one tick's record. Context: hard IRQ, but where a function says otherwise. */
#include <linux/stacktrace.h>

#include "allowance.h"
#include "sampler.h"
#include "vcpu.h"

/* The user's mark and address, the kernel's mark, and its frames. */
#define HOST_CHAIN_WORDS (GUESTCC_HOST_FRAMES + 3)

#define UNPLANNED_COPY (16U << 10) /* a whole kernel stack */

u32 guestcc_sample_max_size(u32 max_frames)
{
	return sizeof(struct guestcc_sample) + sizeof(struct guestcc_task) +
	       sizeof(struct guestcc_cpu) + sizeof(struct guestcc_copy) +
	       (GUESTCC_CHAIN_WORDS(max_frames + 1) + HOST_CHAIN_WORDS) * sizeof(u64);
}

/* Context: the tick's own interrupt or NMI. */
void guestcc_sample_save_host_stack(struct guestcc_tick *tick)
{
	if (!tick->in_user)
		tick->depth = stack_trace_save(tick->frames, GUESTCC_HOST_FRAMES, 0);
}

/* The saved stack starts in this module: keep what the interrupt found. */
static u64 *put_host_chain(u64 *out, const struct guestcc_tick *tick, bool in_vmm)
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
	if (in_vmm) {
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
		sample->place =
			stack && stack->guest.halted ? GUESTCC_IN_HALT_POLL : GUESTCC_IN_EXIT;
	}
}

/* A record while it is written. */
struct draft {
	struct guestcc_ring_slot slot;
	struct guestcc_sample *sample;
	void *next;
	u32 lookups; /* of guest pages */
	bool affordable; /* this CPU has time left for unwinding */
	bool urgent; /* what the collector needs for this sample may soon be gone */
};

static void *append(struct draft *draft, size_t size, u8 part)
{
	draft->sample->has |= part;
	draft->next += size;
	return draft->next - size;
}

static void put_guest_chain(struct guestcc_sampler *sampler, struct guestcc_stack *stack,
			    struct draft *draft)
{
	struct guestcc_sample *sample = draft->sample;
	struct unwind *unwind = &stack->unwind;
	bool deep = sampler->max_frames && draft->affordable;

	unwind->chain = sample->chains;
	unwind->len = 0;
	unwind->frames = 0;
	unwind->switches = 0;
	unwind->max_frames = deep ? sampler->max_frames : 1;
	if (sampler->kernel_only &&
	    (unwind->regs.flags & GUESTCC_REGS_USER || stack->guest.opaque)) {
		sample->end = stack->guest.opaque ?: GUESTCC_END_USER_BOUNDARY;
		return;
	}
	guestcc_unwind_start(unwind);
	sample->end = stack->guest.opaque ?: guestcc_stack_walk(stack, sampler->kernel_only);
	if (!deep && !stack->guest.opaque)
		sample->end = sampler->max_frames ? GUESTCC_END_BUDGET : GUESTCC_END_NOT_ASKED;
	sample->guest_len = unwind->len;
	append(draft, unwind->len * sizeof(u64), 0);
}

/* As the ring fills, copies go first: a sample is worth more than another's outer frames. */
static u32 room_for_copy(struct guestcc_sampler *sampler, const struct draft *draft)
{
	s64 room = (s64)draft->slot.room - sampler->rings.size / 4 - sampler->max_sample;

	return draft->affordable ? clamp_t(s64, room, 0, sampler->max_copy) : 0;
}

/* Adds what follows the chains. */
static void put_parts(struct guestcc_sampler *sampler, struct guestcc_stack *stack,
		      struct draft *draft)
{
	bool reached_user = stack->unwind.regs.flags & GUESTCC_REGS_USER && !sampler->kernel_only;
	u32 room = room_for_copy(sampler, draft);
	u64 top = 0;

	if (stack->plan && stack->identity.has_task) {
		const struct guestcc_hint *hint =
			&sampler->rings.control->hints[stack->identity.task.key % GUESTCC_HINTS];
		struct guestcc_task *task = append(draft, sizeof(*task), GUESTCC_HAS_TASK);

		*task = stack->identity.task;
		if (reached_user && READ_ONCE(hint->key) == task->key)
			top = READ_ONCE(hint->top);
		else if (reached_user)
			draft->urgent = true;
	}
	if (!stack->plan) {
		struct guestcc_cpu *cpu = append(draft, sizeof(*cpu), GUESTCC_HAS_CPU);

		guestcc_stack_describe_cpu(stack, cpu);
		/* Without paging and vectors there is nothing yet that the collector could learn. */
		stack->wants_copy &=
			cpu->paging.mode != GUESTCC_PAGING_NONE && cpu->first_vector[0];
		room = min(room, UNPLANNED_COPY);
	}
	if (stack->wants_copy) {
		struct guestcc_copy *copy = append(draft, sizeof(*copy), GUESTCC_HAS_COPY);

		guestcc_stack_copy(stack, copy, room, top);
		append(draft, copy->len, 0);
		draft->urgent |= stack->plan && !reached_user && draft->affordable;
	}
}

static void put_host(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
		     struct draft *draft)
{
	u64 *start = draft->next;

	if (draft->sample->place == GUESTCC_IN_GUEST)
		return;
	if (tick == &cpu->tick && draft->affordable && cpu->sampler->max_frames)
		guestcc_sample_save_host_stack(tick);
	draft->next = put_host_chain(start, tick, draft->sample->place == GUESTCC_IN_VMM);
	draft->sample->host_len = (u64 *)draft->next - start;
}

static void put_guest_and_host(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
			       struct kvm *kvm, struct draft *draft)
{
	struct guestcc_sample *sample = draft->sample;
	struct guestcc_stack *stack = &cpu->stack;

	sample->root = stack->guest.cpu.paging.root;
	sample->exit = stack->guest.exit;
	if (stack->guest.opaque) {
		put_guest_chain(cpu->sampler, stack, draft);
		put_host(cpu, tick, draft);
		return;
	}
	guestcc_ram_begin(&stack->ram, kvm, &cpu->ram_cache);
	guestcc_stack_identify(stack, cpu->sampler, sample->who.vm);
	sample->plan = stack->plan ? stack->plan->args.id : 0;
	put_guest_chain(cpu->sampler, stack, draft);
	put_host(cpu, tick, draft);
	put_parts(cpu->sampler, stack, draft);
	draft->lookups = guestcc_ram_end(&stack->ram);
}

void guestcc_sample(struct guestcc_sampler_cpu *cpu, struct guestcc_tick *tick,
		    struct guestcc_thread *thread, struct kvm_vcpu *vcpu, bool in_kvm)
{
	enum guestcc_access access =
		tick->in_guest && in_kvm ? GUESTCC_ACCESS_IN_GUEST : GUESTCC_ACCESS_OWN_THREAD;
	struct guestcc_sampler *sampler = cpu->sampler;
	struct guestcc_stack *stack = &cpu->stack;
	struct draft draft = { .urgent = thread->ticks == 1 };
	struct guestcc_sample *sample;
	bool has_state;

	guestcc_ring_begin(&sampler->rings, &draft.slot);
	if (draft.slot.room < sampler->max_sample) {
		WRITE_ONCE(thread->lost, thread->lost + 1);
		return;
	}
	draft.sample = sample = draft.slot.record;
	draft.next = sample->chains;
	*sample = (struct guestcc_sample){
		.header.type = GUESTCC_RECORD_SAMPLE,
		.time = ktime_get_mono_fast_ns(),
		.who = thread->who,
		.end = GUESTCC_END_NO_STATE,
	};
	draft.affordable = guestcc_allowance_check(sample->time);
	has_state = vcpu && guestcc_ops->get_state(vcpu, access, &thread->cookie, &stack->guest,
						   &stack->unwind.regs);
	set_place(sample, tick, has_state ? stack : NULL, in_kvm);
	if (has_state)
		put_guest_and_host(cpu, tick, vcpu->kvm, &draft);
	else
		put_host(cpu, tick, &draft);
	sample->header.size = draft.next - draft.slot.record;
	guestcc_allowance_charge(sample->time, draft.lookups, sample->guest_len + tick->depth,
				 sample->header.size);
	guestcc_ring_commit(&sampler->rings, &draft.slot, sample->header.size, draft.urgent);
}
