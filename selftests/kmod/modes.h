/* SPDX-License-Identifier: GPL-2.0 */
/* The test for each of an architecture's CPU and paging modes, which MODE() names. */
#ifndef KMOD_MODES_H
#define KMOD_MODES_H

#include "kmod/fixture.h"

FIXTURE_VARIANT(mode)
{
	const char *name;
};

RIG_FIXTURE(mode)

#define MODE(id, text)                \
	FIXTURE_VARIANT_ADD(mode, id) \
	{                             \
		text                  \
	}

/* Two VMs take turns on one CPU, one in kernel mode and one in user mode. */
TEST_F_TIMEOUT(mode, samples_hold_the_known_chain_with_the_right_tag_vcpu_and_vm, SLOW)
{
	struct tinyvm_config kernel = { .mode = variant->name, .vcpus = 2, .depth = 9, .pin = 1 };
	struct tinyvm_config user = {
		.mode = variant->name, .user = true, .depth = 5, .copy = 2, .pin = 1
	};
	bool started = tinyvm_start(&self->vms[0], &kernel);

	if (self->vms[0].shared->unsupported)
		SKIP(return, "this host's CPU has no such mode");
	ASSERT_TRUE(started);
	ASSERT_TRUE(tinyvm_start(&self->vms[1], &user));
	recorder_start(&self->recorder, "-p %d,%d", self->vms[0].pid, self->vms[1].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, &self->vms[1], 200));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 2, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[GUESTCC_END_NULL]);
	EXPECT_GE(self->tally.activities[ACTIVITY_GUEST_KERNEL], 20);
	EXPECT_GE(self->tally.activities[ACTIVITY_GUEST_USER], 10);
	EXPECT_GE(self->tally.right_by_vcpu[0][0], 10);
	EXPECT_GE(self->tally.right_by_vcpu[0][1], 10);
	EXPECT_GE(self->tally.right_by_vcpu[1][0], 10);
}

#endif
