// SPDX-License-Identifier: GPL-2.0
/*
 * A guest program whose code changes. It runs until it is killed.
 *
 *   loader libraries   two take turns at one address, a second each, under callers of their own
 *   loader jit         code that it has made itself, and named in /tmp/perf-PID.map
 *   loader liar        code whose unwind table takes a secret for its return address
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

FRAME void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		exit(1);
	for (clock_t end = clock() + CLOCKS_PER_SEC; clock() < end;)
		((void (*)(unsigned long))dlsym(library, "plugin_run"))(20000000);
	dlclose(library);
}

FRAME void use_alpha(void)
{
	run_library("/opt/plugin-alpha.so");
	__asm__ volatile("");
}

FRAME void use_omega(void)
{
	run_library("/opt/plugin-omega.so");
	__asm__ volatile("");
}

FRAME void use_jit(void)
{
	/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map)
		exit(1);
	fprintf(map, "%lx %zx JS:*hot loop\n", (unsigned long)code, sizeof(loop));
	fclose(map);
	((void (*)(unsigned long))memcpy(code, loop, sizeof(loop)))(-1UL);
	__asm__ volatile("");
}

__attribute__((optimize("omit-frame-pointer"))) FRAME void lie(void)
{
	__asm__ volatile("push $0x5ec2e7\n1: jmp 1b");
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "jit")) {
		/* By then its mappings have been read, and it adds one that no count shows. */
		while (clock() < CLOCKS_PER_SEC)
			;
		use_jit();
	}
	if (argc > 1 && !strcmp(argv[1], "liar"))
		lie();
	for (;;) {
		use_alpha();
		use_omega();
	}
}
