/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests under the tiny VMM share. They run only inside an emulated host. */
#ifndef KMOD_FIXTURE_H
#define KMOD_FIXTURE_H

#include <kselftest_harness.h>

#include "base/scoped.h"
#include "kmod/recorded.h"

#define SLOW 180 /* seconds: the harness's own limit is for real machines */

/* Most of its @tally's samples are right, and there are enough of them for that to mean much. */
#define EXPECT_MOSTLY_RIGHT(tally)                                                    \
	do {                                                                          \
		EXPECT_GE((tally).samples, 50);                                       \
		EXPECT_LE((tally).unloaded * 100, (tally).samples * 3);               \
		EXPECT_GE((tally).right * 100,                                        \
			  ((tally).samples - (tally).early - (tally).unloaded) * 99); \
	} while (0)

/* To within 2% of the clocks of the VMM's own threads. */
#define EXPECT_TIME_ADDS_UP(self)                                                                \
	do {                                                                                     \
		const struct tally *t = &(self)->tally;                                          \
		double seen =                                                                    \
			(double)(t->samples + t->lost[LOSS_RING_FULL] + t->lost[LOSS_NO_TICK]) * \
			t->period_ns;                                                            \
                                                                                                 \
		TH_LOG("%.1f ms accounted for, of %.1f", seen / 1e6,                             \
		       (self)->vms[0].shared->run_ns / 1e6);                                     \
		EXPECT_TRUE(seen > 0.98 * (self)->vms[0].shared->run_ns &&                       \
			    seen < 1.02 * (self)->vms[0].shared->run_ns);                        \
	} while (0)

#define RIG_FIXTURE(name)                                                           \
	FIXTURE(name)                                                               \
	{                                                                           \
		struct tinyvm vms[2];                                               \
		struct recorder recorder;                                           \
		struct tally tally;                                                 \
	};                                                                          \
	FIXTURE_SETUP(name)                                                         \
	{                                                                           \
		if (!getenv("MODULE"))                                              \
			SKIP(return, "not in an emulated host; run \"make test\""); \
	}                                                                           \
	FIXTURE_TEARDOWN(name)                                                      \
	{                                                                           \
		recorder_release(&self->recorder);                                  \
		tinyvm_release(&self->vms[0]);                                      \
		tinyvm_release(&self->vms[1]);                                      \
	}

/* Ends the recording once the VM's threads have had @ms of CPU time, however loaded the machine. */
static inline int recorder_stop_after(struct recorder *recorder, struct tinyvm *vm, long ms)
{
	clockid_t clock = CLOCK_MONOTONIC;
	uint64_t until;

	clock_getcpuclockid(vm->pid, &clock);
	until = clock_ns(clock) + ms * 1000000;
	while (tinyvm_is_running(vm) && clock_ns(clock) < until)
		usleep(50000);
	kill(recorder->pid, SIGINT);
	return recorder_wait(recorder);
}

#endif
