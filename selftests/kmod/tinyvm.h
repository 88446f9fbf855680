/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A VMM of our own, in a child process. Each vCPU calls down a chain of functions, in its own copy
 * of the code, and stays in the last; the assembler's labels say what its stack must be.
 */
#ifndef KMOD_TINYVM_H
#define KMOD_TINYVM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TINYVM_VCPUS_MAX 64
#define TINYVM_DEPTH_MAX 200

enum tinyvm_work {
	WORK_SPIN,
	WORK_EXIT_TO_VMM, /* port I/O */
	WORK_EXIT_TO_KVM, /* cpuid */
	/*
	 * On x86, with FP_UNVISITED: keeps loading its frame and stack pointers from the start of
	 * that page, and counts its rounds in the middle of it.
	 */
	WORK_WANDER,
};

/* Where the innermost function aims its frame pointer. */
enum tinyvm_fp {
	FP_RIGHT,
	FP_ZERO,
	FP_CYCLE,
	FP_UNMAPPED,
	FP_UNTOUCHED, /* mapped by the guest, but never used and so not resident */
	FP_UNVISITED, /* a resident frame record, in a page that the guest has never accessed */
	FP_DEVICE,
};

struct tinyvm_machine;

struct tinyvm_config {
	const char *mode; /* one of the architecture's, by name; NULL for its usual one */
	bool user;
	unsigned int vcpus; /* 0 counts as 1 */
	unsigned int depth; /* levels of recursion, besides four frames */
	unsigned int copy; /* vCPU n runs copy number @copy + n of the code */
	enum tinyvm_work work;
	enum tinyvm_fp fp;
	const char *bar; /* for FP_DEVICE: a PCI resource file, and the offset to aim at */
	unsigned int bar_offset;
	bool gated; /* no vCPU is made before tinyvm_open_gate() */
	unsigned int run_ms; /* then the VMM exits; 0: never */
	int pin; /* 1 + the only host CPU to run on; 0: any */
	void (*meddle)(struct tinyvm_machine *machine); /* runs beside the vCPUs */
};

/* Shared with the child. */
struct tinyvm {
	struct tinyvm_config config;
	pid_t pid;
	int gate;
	uint8_t *tables; /* the guest's page tables */
	size_t tables_size;
	uint8_t *untouched, *unvisited; /* the pages behind FP_UNTOUCHED and FP_UNVISITED */
	volatile struct tinyvm_shared {
		bool created, unsupported;
		unsigned int running; /* vCPUs that have reached their last function */
		pid_t tids[TINYVM_VCPUS_MAX];
		uint64_t arrived_at[TINYVM_VCPUS_MAX]; /* in the last function; CLOCK_MONOTONIC */
		uint64_t
			run_ns; /* of all vCPU threads, by their own clocks, once they have ended */
	} * shared;
};

/* Returns once the vCPUs are in their last function, or if gated, once the VM exists. */
bool tinyvm_start(struct tinyvm *vm, const struct tinyvm_config *config);
void tinyvm_open_gate(struct tinyvm *vm);
/* Whether the VMM is still there, and its guest has not left its loop. */
bool tinyvm_is_running(struct tinyvm *vm);
void tinyvm_release(struct tinyvm *vm);

uint64_t clock_ns(clockid_t clock);

/* What @vcpu's stack must be: an address within the leaf, and then return addresses. */
struct tinyvm_chain {
	uint64_t leaf_start, leaf_end;
	uint64_t returns[TINYVM_DEPTH_MAX + 4];
	unsigned int count;
};

void tinyvm_expect(const struct tinyvm_config *config, unsigned int vcpu,
		   struct tinyvm_chain *chain);

/* What the frame record of FP_CYCLE and FP_UNVISITED gives as its return address. */
#define TINYVM_FAKE_RETURN 0x12340

/* Fills the VMM's memory on both sides of the window. */
#define TINYVM_OUTSIDE 0x00005ec7e75ec7e7ULL

/* For the architecture's half. */

#define TINYVM_TABLES_SIZE (1U << 20) /* at guest-physical 0 */
#define TINYVM_WINDOW (4U << 20) /* the size of the code and stacks, and their offset from a base */
#ifdef __aarch64__
#define TINYVM_PAGE 65536ULL /* the largest that a host or a guest can have */
#else
#define TINYVM_PAGE 4096ULL
#endif

enum tinyvm_extra {
	EXTRA_UNTOUCHED,
	EXTRA_DEVICE,
	EXTRA_UNVISITED,
	EXTRA_UNMAPPED
}; /* pages after the window */

struct tinyvm_machine {
	const struct tinyvm_config *config;
	int kvm, fd;
	uint8_t *tables, *window, *unvisited;
};

/* Where the window is in guest-physical memory; the extra pages follow it. */
uint64_t tinyvm_arch_window_gpa(const struct tinyvm_config *config);
/* For KVM_CREATE_VM; negative if the host cannot run this mode. */
int tinyvm_arch_vm_type(int kvm, const struct tinyvm_config *config);
/* x86: where the window is in virtual memory, and where its byte at @offset is in the VMM's. */
uint64_t tinyvm_x86_window_gva(const struct tinyvm_config *config);
uint8_t *tinyvm_x86_at(struct tinyvm_machine *machine, uint64_t offset);
/* Writes the page tables and the code. */
void tinyvm_arch_build(struct tinyvm_machine *machine);
void tinyvm_arch_start_vcpu(struct tinyvm_machine *machine, int fd, unsigned int index);

/* Offsets in a guest's code, which lies @back bytes before this. */
struct guest_code {
	uint32_t back, to_start, to_outer, to_recursion, to_inner, leaf, end;
};

/* tinyvm_expect(), for @code at the address @base. */
void tinyvm_expect_of(const struct tinyvm_config *config, const struct guest_code *code,
		      uint64_t base, struct tinyvm_chain *chain);
/* What the guest is to make its frame pointer, given the first extra page's address; or 1. */
uint64_t tinyvm_final_fp(const struct tinyvm_config *config, uint64_t extra);

/* Ends the VMM, saying which call failed, unless @result is a success. Returns @result. */
int tinyvm_must(int result, const char *what);
#define MUST(call) tinyvm_must(call, #call)

#endif
