// SPDX-License-Identifier: GPL-2.0
/* The path that a PMU's tick takes on x86: from an NMI, through irq_work, to a sample. */
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include "kmod/fixture.h"

#define PARAMETERS "/sys/module/inject_nmi/parameters/"

FIXTURE_VARIANT(nmi)
{
	enum tinyvm_work work;
	bool user;
};

RIG_FIXTURE(nmi)

/* clang-format off */
FIXTURE_VARIANT_ADD(nmi, in_the_guest_kernel) { WORK_SPIN };
FIXTURE_VARIANT_ADD(nmi, in_guest_user_code) { WORK_SPIN, true };
FIXTURE_VARIANT_ADD(nmi, among_exits) { WORK_EXIT_TO_VMM };
/* clang-format on */

/* Returns how many of the NMIs found a counter. */
static long inject(const char *count)
{
	g_autofree char *folder = g_path_get_dirname(getenv("MODULE"));
	g_autofree char *path = g_build_filename(folder, "nmi/inject_nmi.ko", NULL), *found = NULL;
	SCOPED_FD module = open(path, O_RDONLY), send = -1;
	cpu_set_t cpus = {};

	CPU_SET(0, &cpus);
	MUST(sched_setaffinity(0, sizeof(cpus), &cpus));
	MUST(syscall(SYS_finit_module, module, "", 0));
	send = MUST(open(PARAMETERS "send", O_WRONLY));
	MUST(write(send, count, strlen(count)));
	g_file_get_contents(PARAMETERS "overflows", &found, NULL, NULL);
	MUST(syscall(SYS_delete_module, "inject_nmi", 0));
	return strtol(found, NULL, 10);
}

TEST_F_TIMEOUT(nmi, each_gives_a_sample_with_the_known_chain, SLOW)
{
	struct tinyvm_config config = {
		.depth = 7, .work = variant->work, .user = variant->user, .pin = 2
	};
	const uint64_t *activities = self->tally.activities;
	long overflows;

	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "this host has no second CPU to send NMIs from");
	ASSERT_TRUE(tinyvm_start(self->vms, &config));
	/* The timer's own ticks are then too few to count. */
	recorder_start(&self->recorder, "-p %d -F 1", self->vms[0].pid);
	overflows = inject("400");
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 0));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	TH_LOG("%ld overflows in NMIs", overflows);
	EXPECT_GE(overflows, 150);
	EXPECT_GE(self->tally.samples * 100, overflows * 95);
	EXPECT_GE(self->tally.right * 100, self->tally.samples * 95);
	/* Where they land follows the load below the emulator; a wrong tag would leave none. */
	EXPECT_GE(variant->work == WORK_SPIN ? activities[ACTIVITY_GUEST_KERNEL - variant->user] :
					       activities[ACTIVITY_EXIT] + activities[ACTIVITY_VMM],
		  self->tally.samples / 10);
}

TEST_HARNESS_MAIN
