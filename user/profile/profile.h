/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one model between sources (the collector, a recording, perf.data, Intel PT) and sinks (the
 * recording writer, reports, exports). A source interns what its samples refer to in a profile
 * and streams the samples to a sink, so memory grows with distinct stacks, not with samples.
 *
 * Ids are dense and start at 1; an entry refers only to entries made before it. Id 0 is "none"
 * and reads as a zeroed entry, or as the empty string. Pointers to entries last until the next
 * addition to the same table, and pointers to strings until the profile is released.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include <glib.h>
#include <uapi/guestcc_unwind.h>

#include "base/buildid.h"
#include "base/error.h"
#include "base/trie.h"

/* Recordings store the numbers of the enums in this file: only append. */

enum machine {
	MACHINE_UNKNOWN,
	MACHINE_X86,
	MACHINE_ARM64,
	MACHINE_COUNT
};

enum space {
	SPACE_GUEST_USER,
	SPACE_GUEST_KERNEL,
	SPACE_EXIT, /* no code: the reason for a VM exit, between guest and host frames */
	SPACE_HOST_KERNEL,
	SPACE_HOST_USER,
	SPACE_COUNT
};

/* What the vCPU's thread was doing. */
enum activity {
	ACTIVITY_GUEST_USER,
	ACTIVITY_GUEST_KERNEL,
	ACTIVITY_EXIT, /* in the host, handling an exit; the stack has a SPACE_EXIT frame */
	ACTIVITY_HALT_POLL,
	ACTIVITY_VMM, /* outside KVM_RUN: in the VMM, or in its system calls */
	ACTIVITY_HOST, /* in the host, and the source cannot say why */
	ACTIVITY_COUNT
};

enum loss {
	LOSS_RING_FULL,
	LOSS_NO_TICK, /* the vCPU ran but the event did not fire: throttled, or late */
	LOSS_COUNT
};

/* What a sample's weight counts. */
enum unit {
	UNIT_SAMPLES,
	UNIT_INSTRUCTIONS,
	UNIT_NANOSECONDS,
	UNIT_COUNT
};

/* A program, library, kernel or kernel module. */
struct object {
	uint32_t path; /* string */
	uint32_t reserved;
	struct build_id build_id;
};

#define FRAME_RETURN 1 /* @addr is a return address: look up the byte before it */
#define FRAME_INLINED 2 /* inlined into the frame above it, which has the same @addr */
#define FRAME_UNNAMED 4 /* @name is empty, but @name_off gives the start of the function */
#define FRAME_FROM_STEXT 8 /* of a kernel: @object_addr counts from its symbol _stext */

#define GUEST_KERNEL_OBJECT "[guest.kernel.kallsyms]" /* as perf calls it */

struct frame {
	uint64_t addr; /* as the code saw it */
	uint64_t object_addr; /* the same place, as @object's ELF file numbers it */
	uint32_t object;
	uint32_t name; /* string: the function, demangled, or the reason for an exit */
	uint32_t name_off; /* @addr less the start of the function */
	uint16_t space; /* enum space */
	uint16_t flags;
};

/* A stack is its innermost frame and the stack of its callers. */
struct stack {
	uint32_t callers;
	uint32_t frame;
};

struct vm {
	uint32_t pid; /* the VMM's */
	uint32_t serial; /* tells apart VMs that have had one pid */
	uint32_t name; /* string */
	uint32_t machine; /* enum machine */
};

/* Who ran: a task of the guest @vm, or of the host if @vm is 0. Unknown ids are -1. */
struct task {
	uint32_t vm;
	int32_t pid, tid;
	uint32_t comm; /* string */
};

struct event {
	uint32_t name; /* string, such as "cpu-clock" */
	uint32_t unit; /* enum unit */
	uint64_t period_ns; /* the time that one sample stands for, or 0 if it is not fixed */
};

struct sample {
	uint64_t time; /* nanoseconds */
	uint64_t weight; /* in the event's unit */
	uint32_t event, task, stack;
	int32_t vcpu, cpu, host_tid; /* -1 if unknown */
	uint8_t activity; /* enum activity */
	uint8_t end; /* enum guestcc_end */
};

/* How a vCPU spent the @wall_ns before @time. What it neither ran nor waited, it slept. */
struct vcpu_time {
	uint64_t time, wall_ns;
	uint64_t run_ns; /* on a host CPU, by the scheduler's count */
	uint64_t wait_ns; /* runnable, waiting for a host CPU */
	uint64_t lost[LOSS_COUNT]; /* samples */
	uint32_t vm;
	int32_t vcpu; /* -1 if the source cannot tell whose samples it lost */
};

/* A zeroed profile is empty. */
struct profile {
	struct intern objects, frames, vms, tasks, events;
	struct trie stacks;
	GStringChunk *text;
	GPtrArray *strings;
	GHashTable *string_ids;
	size_t text_bytes;
};

/* A callback that fails stops the source, which returns its error. Any may be NULL. */
struct sink {
	int (*sample)(struct sink *sink, const struct sample *sample, struct error *err);
	int (*vcpu_time)(struct sink *sink, const struct vcpu_time *time, struct error *err);
	/* A line that explains the profile, such as why names are missing. */
	int (*note)(struct sink *sink, const char *line, struct error *err);
	/* Live sources call this several times a second, whether or not samples arrive. */
	int (*flush)(struct sink *sink, struct error *err);
	/*
	 * A live source is about to empty the profile to bound its memory, after which ids start
	 * again. It never does that to a sink that leaves this NULL.
	 */
	int (*forget)(struct sink *sink, struct error *err);
};

/* Strings are kept as they came. Whoever prints one makes it safe for its medium. */
uint32_t profile_add_string(struct profile *profile, const char *text);
const char *profile_string(const struct profile *profile, uint32_t id);
uint32_t profile_last_string(const struct profile *profile);

/* Defines profile_add_TYPE(profile, entry), which gives an id, and profile_TYPE(profile, id). */
#define PROFILE_TABLE(type)                                                                    \
	static inline uint32_t profile_add_##type(struct profile *p, const struct type *entry) \
	{                                                                                      \
		return intern_add(&p->type##s, entry, sizeof(*entry));                         \
	}                                                                                      \
	static inline const struct type *profile_##type(const struct profile *p, uint32_t id)  \
	{                                                                                      \
		return intern_key(&p->type##s, id, sizeof(struct type));                       \
	}                                                                                      \
	_Static_assert(sizeof(struct type) % 8 == 0, "an interned key is whole words")

PROFILE_TABLE(object);
PROFILE_TABLE(frame);
PROFILE_TABLE(vm);
PROFILE_TABLE(task);
PROFILE_TABLE(event);

/* The stack in which @callers has called @frame. */
static inline uint32_t profile_push(struct profile *profile, uint32_t callers, uint32_t frame)
{
	return trie_add(&profile->stacks, callers, frame);
}

static inline const struct stack *profile_stack(const struct profile *profile, uint32_t id)
{
	return trie_key(&profile->stacks, id);
}

size_t profile_bytes(const struct profile *profile);
void profile_release(struct profile *profile);

#endif
