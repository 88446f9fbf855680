// SPDX-License-Identifier: GPL-2.0
#include "collect/usage.h"

#include <glib.h>
#include <time.h>

double process_cpu_seconds(pid_t pid)
{
	struct timespec used = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &used);
	return used.tv_sec + used.tv_nsec / 1e9;
}

bool thread_times(pid_t pid, pid_t tid, uint64_t *run_ns, uint64_t *wait_ns)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/schedstat", pid, tid);
	g_autofree char *text = NULL;
	char *next;

	if (!g_file_get_contents(path, &text, NULL, NULL))
		return false;
	*run_ns = strtoull(text, &next, 10);
	*wait_ns = strtoull(next, NULL, 10);
	return true;
}
