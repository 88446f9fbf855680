/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A host with CPUs, and VMs with vCPUs. Their threads replay real executions, and between those
 * run kernel.S: system calls, interrupts, switches, VM exits. world.c sets it up; cpu.c runs it.
 */
#ifndef GEN_WORLD_H
#define GEN_WORLD_H

#include "kernel.h"

#define FIRST_VM_PID 5000
#define PTI_BIT 0x1000

struct settings {
	const char *dir, *cache, *thread_names, *omit;
	int cpus, vms, vcpus, copies, steps, ticks, slice, psb_bytes, overflow, seed;
	double scale;
	gboolean kernel, cyc, timeless, no_return_compression, long_tnt, per_thread, snapshot, gaps,
		tsx, poke;
	gboolean start_in_guest, guest_code, sideband, host_samples, no_trace, no_truth, stacks;
};

struct frame_of_thread {
	uint64_t resume;
	bool was_traced;
};

struct thread {
	int pid, tid;
	const struct execution *run; /* NULL in a vCPU's thread */
	unsigned int position; /* of the next instruction of @run */
	uint64_t kernel_ip; /* 0 in user mode */
	uint64_t cr3, stopped_at;
	GArray *frames;
	bool has_started, has_ended;
	struct vcpu *vcpu;
};

/* The host, or a VM. */
struct system {
	int pid; /* 0 for the host */
	struct kernel *kernel; /* NULL if it is not traced */
	struct recorder recorder;
	struct guest_clock clock;
	GQueue ready; /* threads */
	GQueue free_cr3s;
	uint64_t next_cr3;
};

/* A CPU or a vCPU, as its system's scheduler sees it. */
struct core {
	struct system *system;
	int number;
	struct thread *current, *next, *previous;
	struct thread *shown; /* the thread that the sideband says is running */
	uint64_t cr3;
};

struct vcpu {
	struct core core;
	uint64_t vmcs;
};

struct cpu {
	struct core core;
	struct tracer tracer;
	struct vcpu *in_guest;
	unsigned int pieces, until_event, until_loss, until_found;
	bool awaits_guest, is_done;
};

struct world {
	const struct settings *settings;
	struct system host, *vms;
	struct cpu *cpus;
	GRand *random;
	FILE *truth, *stacks;
};

void world_run(const struct settings *settings, const GPtrArray *executions);
/* Runs some instructions, or finds that there is nothing left to do. */
void cpu_run(struct world *world, struct cpu *cpu);

#endif
