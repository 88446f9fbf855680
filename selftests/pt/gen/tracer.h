/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's trace hardware, by libipt's encoder, with the truth of what it was told. */
#ifndef GEN_TRACER_H
#define GEN_TRACER_H

#include <intel-pt.h>
#include <stdio.h>

#include "execution.h"

#define CRYSTAL_RATIO 100
#define MTC_SHIFT 3
#define MTC_TICKS (CRYSTAL_RATIO << MTC_SHIFT)
#define BASE_RATIO 24
#define CORE_RATIO 30
#define TRACER_BUFFER (1 << 20)

struct guest_clock {
	uint64_t offset;
	double scale;
};

/* To whom a line of the truth belongs. */
struct who {
	int vm, vcpu, tid; /* @vm is 0 on the host */
};

struct tracer {
	/* The owner's settings. */
	int cpu; /* as the truth shows it */
	bool cyc, timeless, no_return_compression, long_tnt;
	bool muted; /* the hardware drops all */
	unsigned int psb_bytes;
	FILE *truth; /* may be NULL */

	/* The CPU's state, which the owner changes before the branch that shows it. */
	const struct guest_clock *guest;
	uint64_t cr3, vmcs;
	int bits;
	struct who who;

	uint64_t tsc, next_mtc, cycle_tsc;
	bool enabled, in_tx;
	struct pt_encoder *encoder;
	uint8_t *bytes;
	size_t len, since_psb;
	uint64_t last_ip, tnt;
	unsigned int tnt_count;
	int traced_bits;
	uint64_t returns[64];
	unsigned int return_top, return_count;
};

static inline uint64_t guest_tsc(const struct guest_clock *clock, uint64_t tsc)
{
	return (uint64_t)(tsc * (long double)clock->scale) + clock->offset;
}

void tracer_init(struct tracer *t, uint64_t tsc);
/* Ends the packet in the making, so that @bytes up to @len can be taken. */
void tracer_flush(struct tracer *t);
void tracer_rewind(struct tracer *t);

void tracer_advance(struct tracer *t, uint64_t ticks);
/* Lets time pass to the next MTC, so that a decoder knows exactly when it is. */
void tracer_advance_to_mtc(struct tracer *t);
/* @ip is the next instruction's. */
void tracer_psb(struct tracer *t, uint64_t ip);

void tracer_enable(struct tracer *t, uint64_t ip);
/* @insn has run, and @next follows it; 0 if that is not traced. */
void tracer_step(struct tracer *t, const struct insn *insn, uint64_t next);
/* Before the instruction at @from. @to may be 0 likewise. */
void tracer_interrupt(struct tracer *t, uint64_t from, uint64_t to);
void tracer_load_vmcs(struct tracer *t, uint64_t vmcs);
/* For these two, @guest, @cr3, @bits and @who are already those of the far side. */
void tracer_enter(struct tracer *t, struct who host, uint64_t from, uint64_t to);
void tracer_exit(struct tracer *t, struct who guest, uint64_t from, uint64_t to);
void tracer_transaction(struct tracer *t, uint64_t ip, bool aborts);
/* Ends a muted stretch. */
void tracer_overflow(struct tracer *t, uint64_t ip);

#endif
