// SPDX-License-Identifier: GPL-2.0
/* Sampling by a hardware counter, on the emulated hosts that have one. */
#include "kmod/fixture.h"

RIG_FIXTURE(pmu)

TEST_F_TIMEOUT(pmu, cycles_give_the_known_chain_in_kernel_and_user_mode, SLOW)
{
	if (!g_str_has_suffix(getenv("MACHINE") ?: "", "vhe"))
		SKIP(return, "this emulator has no PMU");
	ASSERT_TRUE(tinyvm_start(&self->vms[0], &(struct tinyvm_config){ .depth = 9 }));
	ASSERT_TRUE(
		tinyvm_start(&self->vms[1], &(struct tinyvm_config){ .user = true, .copy = 1 }));
	recorder_start(&self->recorder, "-p %d,%d -e cycles", self->vms[0].pid, self->vms[1].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 1000));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 2, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_GE(self->tally.activities[ACTIVITY_GUEST_KERNEL], 30);
	EXPECT_GE(self->tally.activities[ACTIVITY_GUEST_USER], 30);
}

TEST_HARNESS_MAIN
