// SPDX-License-Identifier: GPL-2.0
/*
 * Work for a guest's kernel.
 *
 *   kwork calls|faults|disk|bpf|port [ROUNDS]   for ever, or that often and then prints the nanoseconds
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef __aarch64__
#include <sys/io.h>
#endif

#define FRAME __attribute__((noipa)) static

static char buffer[1 << 16] __attribute__((aligned(4096)));

static long must(long result, const char *what)
{
	if (result >= 0)
		return result;
	perror(what);
	exit(1);
}

FRAME void make_calls(void)
{
	static int pipes[2], random;
	struct stat st;

	if (!random) {
		must(pipe(pipes), "pipe");
		random = must(open("/dev/urandom", O_RDONLY), "open");
	}
	must(write(pipes[1], buffer, 512), "write");
	must(read(pipes[0], buffer, 512), "read");
	must(read(random, buffer, 256), "read");
	must(stat("/proc/self/../version", &st), "stat");
	close(must(open("/dev/null", O_WRONLY), "open"));
}

FRAME void take_faults(void)
{
	char *memory = mmap(NULL, sizeof(buffer), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < sizeof(buffer); i += 4096)
		((volatile char *)memory)[i] = 1;
	munmap(memory, sizeof(buffer));
}

FRAME void use_disk(void)
{
	int fd = must(open("/kwork.tmp", O_RDWR | O_CREAT | O_TRUNC, 0600), "open");

	for (int i = 0; i < 16; i++)
		must(write(fd, buffer, 4096), "write");
	must(fsync(fd), "fsync");
	close(fd);
}

/* A program called "gambler" that draws a thousand random numbers. */
FRAME void run_bpf(void)
{
	static const struct bpf_insn code[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_6, .imm = 1000 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_prandom_u32 },
		{ BPF_ALU64 | BPF_SUB | BPF_K, BPF_REG_6, .imm = 1 },
		{ BPF_JMP | BPF_JNE | BPF_K, BPF_REG_6, .off = -3 },
		{ BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr load, run;

	if (!run.test.prog_fd) {
		load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
		load.insn_cnt = sizeof(code) / sizeof(*code);
		load.insns = (uintptr_t)code;
		load.license = (uintptr_t) "GPL";
		strcpy(load.prog_name, "gambler");
		run.test.prog_fd =
			must(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), "bpf");
		run.test.data_in = (uintptr_t)buffer;
		run.test.data_size_in = 64;
		run.test.repeat = 100;
	}
	must(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "bpf");
}

FRAME void poke_port(void)
{
#ifndef __aarch64__
	static int allowed;

	allowed = allowed ?: !must(ioperm(0x80, 1, 1), "ioperm");
	for (int i = 0; i < 1000; i++)
		outb(0, 0x80);
#endif
}

int main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "calls";
	void (*work)(void) = !strcmp(name, "faults") ? take_faults :
			     !strcmp(name, "disk")   ? use_disk :
			     !strcmp(name, "port")   ? poke_port :
			     !strcmp(name, "bpf")    ? run_bpf :
						       make_calls;
	unsigned long rounds = argc > 2 ? strtoul(argv[2], NULL, 10) : -1UL;
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	while (rounds--)
		work();
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
