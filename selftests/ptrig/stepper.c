// SPDX-License-Identifier: GPL-2.0
/*
 * stepper DIR SOCKET VM-PID VCPU-TID TSC-OFFSET SYSCALL-ENTRY PING PING-PID PONG PONG-PID
 *
 * Stands in for Intel PT and "perf record": single-steps a guest that runs pingpong from one
 * process into the other, and writes the trace of that to DIR/data and its truth to standard output. The trace stays
 * in the guest, and the file says nothing of it but which host thread ran.
 */
#include <err.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <x86intrin.h>

#include "gdb.h"
#include "pt/gen/recorder.h"

#define STEPS_MAX 10000
#define UNSEEN_MAX 2
#define PAIR_MASK 0x000fffffffffe000ULL /* one value for both page tables of a process */

enum argument {
	VM_PID = 3,
	VCPU_TID,
	TSC_OFFSET,
	SYSCALL_ENTRY,
	PING,
	PING_PID,
	PONG,
	PONG_PID,
	ARGUMENTS
};

struct step {
	struct insn insn;
	uint64_t cr3;
};

static uint64_t arg[ARGUMENTS];

/*
 * SYSCALL and its returns replace the trap flag, so they are run to their known targets. An
 * interrupt may come in between, unseen, and let another process get there first.
 */
static void run_far(const struct insn *insn, struct registers from)
{
	uint64_t to = insn->class == INSN_SYSCALL ? arg[SYSCALL_ENTRY] : from.rcx;

	if (insn->class == INSN_IRET)
		gdb_read(from.rsp, &to, sizeof(to));
	for (gdb_run_to(to); (gdb_registers().cr3 ^ from.cr3) & PAIR_MASK; gdb_run_to(to))
		gdb_step();
}

static struct step read_step(uint64_t ip, uint64_t cr3)
{
	uint8_t bytes[15];

	gdb_read(ip, bytes, sizeof(bytes));
	return (struct step){ insn_decode(ip, bytes, sizeof(bytes), 64), cr3 };
}

/* The emulator makes no stop after a few instructions, so that the one behind them goes unseen. */
static void fill_gap(GArray *steps, uint64_t ip)
{
	for (int i = 0; i < UNSEEN_MAX && steps->len; i++) {
		struct step last = g_array_index(steps, struct step, steps->len - 1);

		if (last.insn.class != INSN_PLAIN || ip == last.insn.ip ||
		    ip == last.insn.ip + last.insn.len)
			return;
		last = read_step(last.insn.ip + last.insn.len, last.cr3);
		g_array_append_val(steps, last);
	}
}

/* From ping() to pong(). Sets the page tables of each. */
static GArray *step_to_pong(uint64_t *ping_cr3, uint64_t *pong_cr3)
{
	GArray *steps = g_array_new(false, false, sizeof(struct step));

	gdb_run_to(arg[PING]);
	*ping_cr3 = gdb_registers().cr3 & PAIR_MASK;
	while (steps->len < STEPS_MAX) {
		struct registers regs = gdb_registers();
		struct step step = read_step(regs.rip, regs.cr3);

		fill_gap(steps, regs.rip);
		g_array_append_val(steps, step);
		if (regs.rip == arg[PONG]) {
			*pong_cr3 = regs.cr3 & PAIR_MASK;
			return steps;
		}
		if (step.insn.class >= INSN_SYSCALL)
			run_far(&step.insn, regs);
		else
			gdb_step();
	}
	errx(1, "pong() is never reached");
}

static void encode(struct tracer *t, const GArray *steps, uint64_t ping_cr3, uint64_t pong_cr3)
{
	for (const struct step *step = (void *)steps->data;
	     step + 1 < (struct step *)steps->data + steps->len; step++) {
		const struct insn *insn = &step->insn;
		uint64_t cr3 = step->cr3 & PAIR_MASK, next = step[1].insn.ip;

		if (cr3 != ping_cr3 && cr3 != pong_cr3)
			errx(1, "a third process ran at %#" PRIx64, insn->ip);
		if (insn->class <= INSN_SET_CR3 && next != insn->ip && next != insn->ip + insn->len)
			errx(1, "steps were lost between %#" PRIx64 " and %#" PRIx64, insn->ip,
			     next);
		t->who.tid = arg[cr3 == ping_cr3 ? PING_PID : PONG_PID];
		t->cr3 = step->cr3 & ~0x1fULL;
		if (t->since_psb >= t->psb_bytes &&
		    (step == (void *)steps->data || step[-1].insn.ip != insn->ip))
			tracer_psb(t, insn->ip);
		t->cr3 = step[1].cr3 & ~0x1fULL;
		tracer_advance(t, 2);
		tracer_step(t, insn, next);
	}
}

int main(int argc, char **argv)
{
	struct guest_clock clock = { .scale = 1 };
	struct tracer t = { .psb_bytes = 500,
			    .since_psb = 500,
			    .truth = stdout,
			    .guest = &clock,
			    .vmcs = 0x1234000,
			    .enabled = true };
	struct recorder r = { &t, .cpu_count = 1 };
	uint64_t ping_cr3, pong_cr3 = 0;
	struct moment_on_cpu at;
	GArray *steps;

	if (argc != ARGUMENTS)
		errx(2, "see the top of stepper.c");
	for (int i = VM_PID; i < ARGUMENTS; i++)
		arg[i] = strtoull(argv[i], NULL, 0);
	gdb_connect(argv[2]);
	tracer_init(&t, __rdtsc());
	steps = step_to_pong(&ping_cr3, &pong_cr3);

	clock.offset = arg[TSC_OFFSET];
	t.who.vm = arg[VM_PID];
	at = (struct moment_on_cpu){ t.tsc - MTC_TICKS, 0, arg[VM_PID], arg[VCPU_TID] };
	mkdir(argv[1], 0700);
	recorder_open(&r, g_build_filename(argv[1], "data", NULL));
	recorder_comm(&r, (struct moment_on_cpu){ 0, 0, at.pid, at.tid }, "thread");
	recorder_switch(&r, at, false, 0, 0);
	fprintf(stderr, "%u steps from %.9f s\n", steps->len, perf_clock_ns(&r.clock, t.tsc) / 1e9);
	encode(&t, steps, ping_cr3, pong_cr3);
	tracer_interrupt(&t, arg[PONG], 0);
	recorder_trace(&r, &t, 0, -1);
	recorder_close(&r);
	return 0;
}
