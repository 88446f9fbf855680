// SPDX-License-Identifier: GPL-2.0
/* A vCPU's time adds up, against the clocks of the VMM's own threads. */
#include "kmod/fixture.h"

#define MAX_RATE "/proc/sys/kernel/perf_event_max_sample_rate"
#define CPU_PERCENT "/sys/module/guestcc/parameters/cpu_percent"

RIG_FIXTURE(time)

/* Returns what was there before, for g_free(). */
static char *swap_setting(const char *path, const char *value)
{
	char *old = NULL;
	FILE *file = g_file_get_contents(path, &old, NULL, NULL) ? fopen(path, "w") : NULL;

	if (file) {
		fputs(value, file);
		fclose(file);
	}
	return old;
}

TEST_F_TIMEOUT(time, samples_and_lost_make_up_the_time_of_vcpus_created_later, SLOW)
{
	ASSERT_TRUE(tinyvm_start(
		self->vms, &(struct tinyvm_config){ .vcpus = 3, .gated = true, .run_ms = 2500 }));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	ASSERT_EQ(0, recorder_wait(&self->recorder));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	for (int vcpu = 0; vcpu < 3; vcpu++)
		EXPECT_GE(self->tally.right_by_vcpu[0][vcpu], 50);
	EXPECT_TIME_ADDS_UP(self);
}

TEST_F_TIMEOUT(time, it_adds_up_when_perf_throttles, SLOW)
{
	g_autofree char *rate = swap_setting(MAX_RATE, "500");

	EXPECT_TRUE(
		tinyvm_start(self->vms, &(struct tinyvm_config){ .gated = true, .run_ms = 3000 }));
	recorder_start(&self->recorder, "-p %d -F 2000", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	EXPECT_EQ(0, recorder_wait(&self->recorder));
	g_free(swap_setting(MAX_RATE, rate));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_GT(self->tally.lost[LOSS_NO_TICK], self->tally.samples);
	EXPECT_TIME_ADDS_UP(self);
}

TEST_F_TIMEOUT(time, it_adds_up_when_the_collector_is_stopped_and_the_ring_overflows, SLOW)
{
	g_autofree char *percent = swap_setting(CPU_PERCENT, "100");

	EXPECT_TRUE(tinyvm_start(
		self->vms, &(struct tinyvm_config){ .depth = 120, .gated = true, .run_ms = 3000 }));
	recorder_start(&self->recorder, "-p %d -F 2000 --call-graph fp", self->vms[0].pid);
	kill(recorder_worker(&self->recorder), SIGSTOP);
	tinyvm_open_gate(self->vms);
	while (tinyvm_is_running(self->vms))
		usleep(100000);
	kill(recorder_worker(&self->recorder), SIGCONT);
	EXPECT_EQ(0, recorder_wait(&self->recorder));
	g_free(swap_setting(CPU_PERCENT, percent));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_GT(self->tally.lost[LOSS_RING_FULL], 100);
	EXPECT_TIME_ADDS_UP(self);
}

TEST_F_TIMEOUT(time, a_guest_that_ran_for_50_ms_is_seen, SLOW)
{
	ASSERT_TRUE(
		tinyvm_start(self->vms, &(struct tinyvm_config){ .gated = true, .run_ms = 50 }));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	ASSERT_EQ(0, recorder_wait(&self->recorder));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_GE(self->tally.right, 3);
}

TEST_F_TIMEOUT(time, past_its_share_of_the_cpu_a_sample_carries_the_address_only, SLOW)
{
	g_autofree char *percent = swap_setting(CPU_PERCENT, "0");

	EXPECT_TRUE(tinyvm_start(self->vms, &(struct tinyvm_config){ .depth = 120, .pin = 1 }));
	recorder_start(&self->recorder, "-p %d -F 4000", self->vms[0].pid);
	EXPECT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 3000));
	g_free(swap_setting(CPU_PERCENT, percent));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 1, &self->tally));
	EXPECT_GE(self->tally.ends[GUESTCC_END_BUDGET], 100);
	EXPECT_NE(NULL, strstr(self->recorder.log, "cut short"));
}

TEST_HARNESS_MAIN
