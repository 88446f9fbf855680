// SPDX-License-Identifier: GPL-2.0
/*
 * A guest program whose code changes: two libraries take turns at one address, each under its own
 * caller, and then comes code that it has made itself and named in /tmp/perf-PID.map.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define ROUNDS 300000000

FRAME void run_library(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	if (!library)
		exit(1);
	((void (*)(unsigned long))dlsym(library, "plugin_run"))(ROUNDS);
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
	((void (*)(unsigned long))memcpy(code, loop, sizeof(loop)))(3UL * ROUNDS);
	__asm__ volatile("");
}

int main(void)
{
	for (int i = 0; i < 3; i++) {
		use_alpha();
		use_omega();
	}
	use_jit();
	return 0;
}
