/* SPDX-License-Identifier: GPL-2.0 */
/* What the decoder makes of a trace. */
#ifndef PT_EVENT_H
#define PT_EVENT_H

#include "perfdata/machine.h"

#define INSTRUCTION_SIZE_MAX 15

/* The bits, and their letters in "perf script -F flags". */
#define FLOW_FLAG_LETTERS "bcrosyiABExgh"
enum flow_flag {
	FLOW_BRANCH = 1 << 0,
	FLOW_CALL = 1 << 1,
	FLOW_RETURN = 1 << 2,
	FLOW_CONDITIONAL = 1 << 3,
	FLOW_SYSCALL = 1 << 4,
	FLOW_ASYNC = 1 << 5,
	FLOW_INTERRUPT = 1 << 6,
	FLOW_TX_ABORT = 1 << 7,
	FLOW_BEGIN = 1 << 8,
	FLOW_END = 1 << 9,
	FLOW_IN_TX = 1 << 10,
	FLOW_VM_ENTRY = 1 << 11,
	FLOW_VM_EXIT = 1 << 12,
};

/* perf's numbers, which it prints. */
enum flow_error {
	FLOW_ERROR_BAD_PACKET = 3, /* with its offset in the file */
	FLOW_ERROR_NO_CODE = 5, /* with the struct perf_dso that lacks it, if any */
	FLOW_ERROR_MISMATCH = 6,
	FLOW_ERROR_OVERFLOW = 7,
	FLOW_ERROR_LOST = 8, /* with the time of the record that says so */
	FLOW_ERROR_LOOP = 10,
};

/* Who runs where, and with which mappings. Equal places are the same pointer. */
struct place {
	struct perf_machine *machine; /* whose kernel it is */
	struct perf_machine *owner; /* whose programs: with --guest-code, a guest runs the host's */
	struct perf_thread thread;
	uint64_t kernel_start;
	int32_t cpu, host_tid;
	int32_t vcpu; /* -1 if unknown, or on the host */
	int32_t is_guest_thread; /* @thread is one of the guest's own, not the vCPU's on the host */
};

enum flow_kind {
	EVENT_BRANCH, /* an entry to or exit from a guest is two, through address 0 */
	EVENT_INSTRUCTION, /* count: the instructions since the last one, or since the last REST */
	EVENT_TRANSACTION,
	EVENT_PSB, /* to: its position */
	EVENT_CBR, /* count: the ratio */
	EVENT_ERROR, /* count: enum flow_error; to: as that says */
	EVENT_REST, /* count: instructions that the next EVENT_INSTRUCTION does not count */
	EVENT_GAP, /* the queue starts; count: again, after trace that no snapshot caught */
};

/* The target of a call that is reported only for the sake of the stack. */
#define FLOW_SOMEWHERE 1

struct flow_event {
	uint64_t from, to;
	uint64_t tsc;
	const struct place *place;
	uint32_t count;
	uint16_t flags;
	uint8_t kind;
	uint8_t len; /* of the instruction at @from */
};

static inline bool place_is_guest(const struct place *place)
{
	return place->machine->pid != PERF_HOST;
}

#endif
