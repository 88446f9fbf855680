// SPDX-License-Identifier: GPL-2.0
#include "kmod/tinyvm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct vcpu {
	struct tinyvm *vm;
	struct tinyvm_machine *machine;
	unsigned int index;
	pthread_t thread;
};

static volatile bool stopping;

int tinyvm_must(int result, const char *what)
{
	if (result >= 0)
		return result;
	perror(what);
	_exit(1);
}

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	tinyvm_must(memory == MAP_FAILED ? -1 : 0, "mmap");
	return memory;
}

static uint8_t *map_window(void)
{
	const size_t margin = 16 * TINYVM_PAGE / 8;
	uint64_t *words = map(TINYVM_WINDOW + 2 * margin * 8, MAP_PRIVATE, -1);

	for (size_t i = 0; i < margin; i++)
		words[i] = words[margin + TINYVM_WINDOW / 8 + i] = TINYVM_OUTSIDE;
	return (uint8_t *)(words + margin);
}

static void add_slot(int vm_fd, uint32_t slot, uint64_t gpa, void *memory, size_t size)
{
	MUST(ioctl(vm_fd, KVM_SET_USER_MEMORY_REGION,
		   &(struct kvm_userspace_memory_region){ slot, 0, gpa, size, (uintptr_t)memory }));
}

uint64_t clock_ns(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void on_signal(int signal)
{
}

/* The guest's first exit says that it has arrived; after that only its work may make any. */
static void *run_vcpu(void *data)
{
	struct vcpu *vcpu = data;
	volatile struct tinyvm_shared *shared = vcpu->vm->shared;
	int fd = MUST(ioctl(vcpu->machine->fd, KVM_CREATE_VCPU, vcpu->index));
	struct kvm_run *run =
		map(MUST(ioctl(vcpu->machine->kvm, KVM_GET_VCPU_MMAP_SIZE, 0)), MAP_SHARED, fd);
	uint64_t before;

	shared->tids[vcpu->index] = gettid();
	tinyvm_arch_start_vcpu(vcpu->machine, fd, vcpu->index);
	before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	while (!stopping) {
		if (ioctl(fd, KVM_RUN, 0) && errno == EINTR)
			continue;
		if (run->exit_reason != KVM_EXIT_IO && run->exit_reason != KVM_EXIT_MMIO) {
			fprintf(stderr, "# the tiny guest exited for reason %u\n",
				run->exit_reason);
			_exit(1);
		}
		if (!shared->arrived_at[vcpu->index]) {
			shared->arrived_at[vcpu->index] = clock_ns(CLOCK_MONOTONIC);
			__atomic_add_fetch(&shared->running, 1, __ATOMIC_RELEASE);
		}
	}
	__atomic_add_fetch(&shared->run_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before,
			   __ATOMIC_RELAXED);
	return NULL;
}

static void create_machine(struct tinyvm *vm, struct tinyvm_machine *machine)
{
	const struct tinyvm_config *config = &vm->config;
	uint64_t extra = tinyvm_arch_window_gpa(config) + TINYVM_WINDOW;
	int type;

	*machine = (struct tinyvm_machine){
		.config = config,
		.kvm = MUST(open("/dev/kvm", O_RDWR)),
		.tables = vm->tables,
		.window = map_window(),
		.unvisited = vm->unvisited,
	};
	type = tinyvm_arch_vm_type(machine->kvm, config);
	vm->shared->unsupported = type < 0;
	if (type < 0)
		return;
	machine->fd = MUST(ioctl(machine->kvm, KVM_CREATE_VM, type));
	add_slot(machine->fd, 0, 0, machine->tables, TINYVM_TABLES_SIZE);
	add_slot(machine->fd, 1, extra - TINYVM_WINDOW, machine->window, TINYVM_WINDOW);
	add_slot(machine->fd, 2, extra + EXTRA_UNTOUCHED * TINYVM_PAGE, vm->untouched, TINYVM_PAGE);
	add_slot(machine->fd, 3, extra + EXTRA_UNVISITED * TINYVM_PAGE, machine->unvisited,
		 TINYVM_PAGE);
	if (config->bar)
		add_slot(machine->fd, 4, extra + EXTRA_DEVICE * TINYVM_PAGE,
			 map(getpagesize(), MAP_SHARED, MUST(open(config->bar, O_RDWR))),
			 getpagesize());
	tinyvm_arch_build(machine);
}

static void run_vmm(struct tinyvm *vm)
{
	struct tinyvm_config *config = &vm->config;
	struct vcpu vcpus[TINYVM_VCPUS_MAX];
	struct tinyvm_machine machine;
	cpu_set_t cpus = {};
	char go;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	if (config->pin) {
		CPU_SET(config->pin - 1, &cpus);
		MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
	}
	create_machine(vm, &machine);
	vm->shared->created = true;
	if (vm->shared->unsupported || (config->gated && read(vm->gate, &go, 1) != 1))
		_exit(0);
	for (unsigned int i = 0; i < config->vcpus; i++) {
		vcpus[i] = (struct vcpu){ vm, &machine, i };
		pthread_create(&vcpus[i].thread, NULL, run_vcpu, &vcpus[i]);
		/* In order, so that KVM's numbers for them are ours. */
		while (vm->shared->running <= i)
			usleep(1000);
	}
	if (config->meddle)
		config->meddle(&machine);
	while (!config->run_ms)
		pause();
	usleep(config->run_ms * 1000);
	stopping = true;
	for (unsigned int i = 0; i < config->vcpus; i++)
		while (pthread_kill(vcpus[i].thread, SIGUSR1),
		       pthread_tryjoin_np(vcpus[i].thread, NULL))
			usleep(1000);
	_exit(0);
}

bool tinyvm_start(struct tinyvm *vm, const struct tinyvm_config *config)
{
	int gate[2];

	*vm = (struct tinyvm){
		.config = *config,
		.tables = map(TINYVM_TABLES_SIZE, MAP_SHARED, -1),
		.tables_size = TINYVM_TABLES_SIZE,
		.untouched = map(TINYVM_PAGE, MAP_SHARED, -1),
		.unvisited = map(TINYVM_PAGE, MAP_SHARED, -1),
		.shared = map(sizeof(*vm->shared), MAP_SHARED, -1),
	};
	vm->config.vcpus = config->vcpus ?: 1;
	MUST(pipe2(gate, O_CLOEXEC));
	vm->pid = MUST(fork());
	vm->gate = gate[!!vm->pid];
	close(gate[!vm->pid]);
	if (!vm->pid)
		run_vmm(vm);
	while (config->gated ? !vm->shared->created : vm->shared->running < vm->config.vcpus) {
		if (!tinyvm_is_running(vm))
			return false;
		usleep(5000);
	}
	return !vm->shared->unsupported;
}

void tinyvm_open_gate(struct tinyvm *vm)
{
	MUST(write(vm->gate, "", 1));
}

bool tinyvm_is_running(struct tinyvm *vm)
{
	siginfo_t info = {};

	return !waitid(P_PID, vm->pid, &info, WEXITED | WNOHANG | WNOWAIT) && !info.si_pid;
}

void tinyvm_release(struct tinyvm *vm)
{
	if (!vm->pid)
		return;
	kill(vm->pid, SIGKILL);
	waitpid(vm->pid, NULL, 0);
	close(vm->gate);
	munmap(vm->tables, vm->tables_size);
	munmap(vm->untouched, TINYVM_PAGE);
	munmap(vm->unvisited, TINYVM_PAGE);
	munmap((void *)vm->shared, sizeof(*vm->shared));
	*vm = (struct tinyvm){};
}

uint64_t tinyvm_final_fp(const struct tinyvm_config *config, uint64_t extra)
{
	switch (config->fp) {
	case FP_ZERO:
		return 0;
	case FP_CYCLE:
	case FP_UNVISITED:
		return extra + EXTRA_UNVISITED * TINYVM_PAGE;
	case FP_UNMAPPED:
		return extra + EXTRA_UNMAPPED * TINYVM_PAGE;
	case FP_UNTOUCHED:
		return extra + EXTRA_UNTOUCHED * TINYVM_PAGE;
	case FP_DEVICE:
		return extra + EXTRA_DEVICE * TINYVM_PAGE + config->bar_offset;
	default:
		return 1;
	}
}

void tinyvm_expect_of(const struct tinyvm_config *config, const struct guest_code *code,
		      uint64_t base, struct tinyvm_chain *chain)
{
	*chain = (struct tinyvm_chain){ base + code->leaf, base + code->end };
	if (config->fp == FP_CYCLE || config->fp == FP_UNVISITED)
		chain->returns[chain->count++] = TINYVM_FAKE_RETURN;
	if (config->fp != FP_RIGHT)
		return;
	chain->returns[chain->count++] = base + code->to_inner;
	for (unsigned int i = 0; i < config->depth; i++)
		chain->returns[chain->count++] = base + code->to_recursion;
	chain->returns[chain->count++] = base + code->to_outer;
	chain->returns[chain->count++] = base + code->to_start;
}
