/* SPDX-License-Identifier: GPL-2.0 */
/* What the host tells anyone of a process's use of the CPU, without the module. */
#ifndef COLLECT_USAGE_H
#define COLLECT_USAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Of all its threads; 0 if it has gone. */
double process_cpu_seconds(pid_t pid);
/* The scheduler's counts. Returns false if the thread has gone. */
bool thread_times(pid_t pid, pid_t tid, uint64_t *run_ns, uint64_t *wait_ns);

#endif
