// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the share of its CPU that the costliest guest we can write loses to "guestcc record". It
 * has five levels of page tables, each frame on a page of its own, and never the same stack twice.
 * For a host on which time counts instructions.
 */
#include <signal.h>
#include <stdio.h>

#include "base/scoped.h"
#include "kmod/recorded.h"

#define PAGES (TINYVM_WINDOW / TINYVM_PAGE)
#define COUNTER 2048

/* The chain moves through the window faster than the module's verdicts on its pages expire. */
static void keep_changing(struct tinyvm_machine *machine)
{
	uint64_t gva = tinyvm_x86_window_gva(machine->config);
	volatile uint64_t *first = (uint64_t *)machine->unvisited;

	for (uint64_t page = 1; page < PAGES; page++)
		memcpy(tinyvm_x86_at(machine, page * TINYVM_PAGE + 8),
		       (uint64_t[]){ gva + (page + 1) * TINYVM_PAGE + 8, gva + page }, 16);
	for (uint64_t round = 0;; round++, usleep(500)) {
		first[0] = gva + (1 + round * 131 % (PAGES - 130)) * TINYVM_PAGE + 8;
		first[1] = gva;
	}
}

static double count_for_a_second(const struct tinyvm *vm)
{
	volatile uint32_t *counter = (uint32_t *)(vm->unvisited + COUNTER);
	uint64_t began = clock_ns(CLOCK_MONOTONIC);
	uint32_t before = *counter;

	sleep(1);
	return (double)(*counter - before) / (clock_ns(CLOCK_MONOTONIC) - began);
}

static long peak_kib(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *status = NULL;

	return g_file_get_contents(path, &status, NULL, NULL) ?
		       strtol(strstr(status, "VmHWM:") + 6, NULL, 10) :
		       0;
}

int main(void)
{
	struct tinyvm_config config = {
		.mode = "5level", .work = WORK_WANDER, .fp = FP_UNVISITED, .meddle = keep_changing
	};
	SCOPED(recorder) recorder = {};
	SCOPED(tinyvm) vm = {};
	double alone, sampled;
	long peak;

	if (!tinyvm_start(&vm, &config))
		return 1;
	usleep(200000);
	alone = count_for_a_second(&vm);
	recorder_start(&recorder, "-p %d", vm.pid);
	sleep(2); /* past the burst that a CPU may have saved up */
	sampled = count_for_a_second(&vm);
	sleep(4);
	peak = peak_kib(recorder_worker(&recorder));
	kill(recorder.pid, SIGINT);
	printf("the worst guest loses %.1f%% of its CPU; collector %.1f MiB\n",
	       100 - 100 * sampled / alone, peak / 1024.0);
	return recorder_wait(&recorder);
}
