// SPDX-License-Identifier: GPL-2.0
/* How stacks end, and what a walk leaves alone. */
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "kmod/fixture.h"

FIXTURE_VARIANT(aimed)
{
	enum tinyvm_fp fp;
	enum guestcc_end end;
};

RIG_FIXTURE(aimed)

/* clang-format off */
FIXTURE_VARIANT_ADD(aimed, at_zero) { FP_ZERO, GUESTCC_END_NULL };
FIXTURE_VARIANT_ADD(aimed, at_a_cycle) { FP_CYCLE, GUESTCC_END_NOT_RISING };
FIXTURE_VARIANT_ADD(aimed, at_an_unmapped_page) { FP_UNMAPPED, GUESTCC_END_UNMAPPED };
FIXTURE_VARIANT_ADD(aimed, at_untouched_memory) { FP_UNTOUCHED, GUESTCC_END_NOT_RAM };
FIXTURE_VARIANT_ADD(aimed, at_a_page_never_accessed) { FP_UNVISITED, GUESTCC_END_NULL };
/* clang-format on */

TEST_F_TIMEOUT(aimed, the_stack_ends_with_its_reason_and_no_page_table_or_page_is_touched, SLOW)
{
	struct tinyvm *vm = self->vms;
	g_autofree void *before = NULL;
	unsigned char resident = 1;

	ASSERT_TRUE(tinyvm_start(vm, &(struct tinyvm_config){ .fp = variant->fp }));
	before = g_memdup2(vm->tables, vm->tables_size);
	recorder_start(&self->recorder, "-p %d", vm->pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, vm, 500));
	ASSERT_TRUE(recorder_tally(&self->recorder, vm, 1, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[variant->end]);
	EXPECT_EQ(0, memcmp(before, vm->tables, vm->tables_size));
	ASSERT_EQ(0, mincore(vm->untouched, getpagesize(), &resident));
	EXPECT_EQ(0, resident & 1);
}

RIG_FIXTURE(stack)

/* In an LSI53C895A, reading CTEST2 clears the bit SIGP of ISTAT0. */
#define LSI_ISTAT0 0x14
#define LSI_CTEST0 0x18
#define LSI_CTEST2 0x1a
#define LSI_SIGP 0x20

TEST_F_TIMEOUT(stack, a_frame_pointer_aimed_at_a_bar_does_not_read_the_device, SLOW)
{
	struct tinyvm_config config = { .fp = FP_DEVICE, .bar_offset = LSI_CTEST0 };
	volatile uint8_t *lsi;

	config.bar = getenv("LSI_BAR");
	if (!config.bar)
		SKIP(return, "this emulator has no LSI53C895A to aim at");
	lsi = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
		   open(config.bar, O_RDWR), 0);
	ASSERT_NE(MAP_FAILED, (void *)lsi);
	lsi[LSI_ISTAT0] = LSI_SIGP;
	ASSERT_TRUE(tinyvm_start(self->vms, &config));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 500));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[GUESTCC_END_NOT_RAM]);
	EXPECT_EQ(LSI_SIGP, lsi[LSI_ISTAT0] & LSI_SIGP);
	(void)lsi[LSI_CTEST2];
	EXPECT_EQ(0, lsi[LSI_ISTAT0] & LSI_SIGP);
}

TEST_F_TIMEOUT(stack, max_stack_keeps_the_innermost_frames, SLOW)
{
	ASSERT_TRUE(tinyvm_start(self->vms, &(struct tinyvm_config){ .depth = 20 }));
	recorder_start(&self->recorder, "-p %d --max-stack 7 --call-graph fp", self->vms[0].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 500));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 7, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[GUESTCC_END_MAX_STACK]);
}

TEST_F_TIMEOUT(stack, call_graph_none_gives_the_address_only, SLOW)
{
	ASSERT_TRUE(tinyvm_start(self->vms, &(struct tinyvm_config){ .user = true }));
	recorder_start(&self->recorder, "-p %d --call-graph none -e task-clock", self->vms[0].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 500));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 1, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[GUESTCC_END_NOT_ASKED]);
}

TEST_F_TIMEOUT(stack, kernel_only_counts_user_samples_but_gives_no_address, SLOW)
{
	ASSERT_TRUE(tinyvm_start(self->vms, &(struct tinyvm_config){ .user = true }));
	recorder_start(&self->recorder, "-p %d --kernel-only", self->vms[0].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 500));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 0, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_EQ(self->tally.right, self->tally.ends[GUESTCC_END_USER_BOUNDARY]);
}

TEST_F_TIMEOUT(stack, a_tick_in_the_host_carries_the_guest_stack_that_caused_the_exit, SLOW)
{
	const uint64_t *activities = self->tally.activities;

	ASSERT_TRUE(tinyvm_start(self->vms,
				 &(struct tinyvm_config){ .work = WORK_EXIT_TO_VMM, .depth = 3 }));
	recorder_start(&self->recorder, "-p %d -F 199", self->vms[0].pid);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 2000));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_GE(self->tally.right * 100, self->tally.samples * 95);
	EXPECT_GE(activities[ACTIVITY_VMM], 3);
	EXPECT_GE(activities[ACTIVITY_EXIT] + activities[ACTIVITY_VMM], self->tally.samples / 2);
}

TEST_HARNESS_MAIN
