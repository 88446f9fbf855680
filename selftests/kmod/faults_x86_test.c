// SPDX-License-Identifier: GPL-2.0
/* What a VMM and its host do to a guest while it is recorded. It must run on, and its time add up. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kmod/fixture.h"

#define ROUNDS 60

/* Each takes away the page that the guest's frame pointer is aimed at, and gives it back. */

static void churn_memslot(struct tinyvm_machine *machine)
{
	struct kvm_userspace_memory_region slot = {
		.slot = 3,
		.guest_phys_addr = tinyvm_arch_window_gpa(machine->config) + TINYVM_WINDOW +
				   EXTRA_UNVISITED * TINYVM_PAGE,
		.userspace_addr = (uintptr_t)machine->unvisited,
	};

	for (int i = 0; i < ROUNDS; i++, usleep(15000)) {
		slot.memory_size = i % 2 * TINYVM_PAGE;
		MUST(ioctl(machine->fd, KVM_SET_USER_MEMORY_REGION, &slot));
	}
}

static void advise_and_touch(struct tinyvm_machine *machine, int advice)
{
	for (int i = 0; i < ROUNDS; i++, usleep(15000))
		MUST(madvise(machine->unvisited, TINYVM_PAGE,
			     i % 2 ? MADV_POPULATE_WRITE : advice));
}

/* The page is shared, so its contents outlast its mapping. */
static void balloon(struct tinyvm_machine *machine)
{
	advise_and_touch(machine, MADV_DONTNEED);
}

static uint64_t pages_swapped_out(void)
{
	g_autofree char *counts = NULL;

	return g_file_get_contents("/proc/vmstat", &counts, NULL, NULL) ?
		       strtoull(strstr(counts, "pswpout") + strlen("pswpout"), NULL, 10) :
		       0;
}

static void swap_out(struct tinyvm_machine *machine)
{
	uint64_t before = pages_swapped_out();

	advise_and_touch(machine, MADV_PAGEOUT);
	tinyvm_must(pages_swapped_out() > before ? 0 : -1, "nothing was swapped out");
}

/* Nobody answers this userfaultfd: a fault on the page would never end. */
static void leave_to_userfaultfd(struct tinyvm_machine *machine)
{
	struct uffdio_register range = { { (uintptr_t)machine->unvisited, TINYVM_PAGE },
					 UFFDIO_REGISTER_MODE_MINOR };
	int uffd = MUST(syscall(SYS_userfaultfd, O_NONBLOCK));
	struct uffd_msg message;

	MUST(ioctl(uffd, UFFDIO_API, &(struct uffdio_api){ UFFD_API, UFFD_FEATURE_MINOR_SHMEM }));
	for (int i = 0; i < ROUNDS; i++, usleep(15000)) {
		MUST(ioctl(uffd, i % 2 ? UFFDIO_UNREGISTER : UFFDIO_REGISTER, &range));
		MUST(madvise(machine->unvisited, TINYVM_PAGE,
			     i % 2 ? MADV_POPULATE_WRITE : MADV_DONTNEED));
		tinyvm_must(read(uffd, &message, sizeof(message)) > 0 ? -1 : 0,
			    "the page was faulted on");
	}
}

FIXTURE_VARIANT(page)
{
	void (*meddle)(struct tinyvm_machine * machine);
};

RIG_FIXTURE(page)

/* clang-format off */
FIXTURE_VARIANT_ADD(page, in_a_memslot_that_comes_and_goes) { churn_memslot };
FIXTURE_VARIANT_ADD(page, ballooned) { balloon };
FIXTURE_VARIANT_ADD(page, swapped_out) { swap_out };
FIXTURE_VARIANT_ADD(page, left_to_userfaultfd) { leave_to_userfaultfd };
/* clang-format on */

TEST_F_TIMEOUT(page, is_read_while_it_is_there_and_refused_while_it_is_not, SLOW)
{
	struct tinyvm_config config = {
		.fp = FP_UNVISITED, .gated = true, .run_ms = 2500, .meddle = variant->meddle
	};
	struct tally cut;

	ASSERT_TRUE(tinyvm_start(self->vms, &config));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	ASSERT_EQ(0, recorder_wait(&self->recorder));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 1, &cut));
	EXPECT_GE(self->tally.ends[GUESTCC_END_NULL], 30);
	EXPECT_GE(cut.ends[GUESTCC_END_NOT_RAM], 30);
	EXPECT_EQ(self->tally.samples, self->tally.early + self->tally.right + cut.right);
	EXPECT_TIME_ADDS_UP(self);
}

RIG_FIXTURE(host)

TEST_F_TIMEOUT(host, two_collectors_on_one_vm_both_see_all_of_it, SLOW)
{
	SCOPED(recorder) second = {};

	ASSERT_TRUE(
		tinyvm_start(self->vms, &(struct tinyvm_config){ .gated = true, .run_ms = 2000 }));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	recorder_start(&second, "-p %d -F 499", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, recorder_wait(i ? &second : &self->recorder));
		ASSERT_TRUE(recorder_tally(i ? &second : &self->recorder, self->vms, 1, 127,
					   &self->tally));
		EXPECT_MOSTLY_RIGHT(self->tally);
		EXPECT_TIME_ADDS_UP(self);
	}
}

TEST_F_TIMEOUT(host, sampling_goes_on_while_a_cpu_is_unplugged_and_plugged_in, SLOW)
{
	SCOPED_FD online = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);

	if (online < 0)
		SKIP(return, "this host has one CPU");
	ASSERT_TRUE(tinyvm_start(
		self->vms, &(struct tinyvm_config){ .vcpus = 2, .gated = true, .run_ms = 4000 }));
	recorder_start(&self->recorder, "-p %d", self->vms[0].pid);
	tinyvm_open_gate(self->vms);
	for (int i = 0; i < 6; i++, usleep(200000))
		EXPECT_EQ(1, pwrite(online, i % 2 ? "1" : "0", 1, 0));
	ASSERT_EQ(0, recorder_wait(&self->recorder));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	EXPECT_MOSTLY_RIGHT(self->tally);
	EXPECT_TIME_ADDS_UP(self);
}

TEST_HARNESS_MAIN
