// SPDX-License-Identifier: GPL-2.0
/*
 * The tiny VMM for shell tests: tinyvmm spin|io|cpuid [VCPUS [MILLISECONDS]].
 * Prints the pid of the VMM once its guest runs, and exits with it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "kmod/tinyvm.h"

int main(int argc, char **argv)
{
	struct tinyvm_config config = {
		.vcpus = argc > 2 ? strtol(argv[2], NULL, 10) : 1,
		.run_ms = argc > 3 ? strtol(argv[3], NULL, 10) : 0,
	};
	struct tinyvm vm;
	int status;

	if (argc > 1 && strcmp(argv[1], "spin") != 0)
		config.work = strcmp(argv[1], "io") ? WORK_EXIT_TO_KVM : WORK_EXIT_TO_VMM;
	if (!tinyvm_start(&vm, &config))
		return 1;
	printf("%d\n", vm.pid);
	fflush(stdout);
	return waitpid(vm.pid, &status, 0) < 0 || status;
}
