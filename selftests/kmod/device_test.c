// SPDX-License-Identifier: GPL-2.0
/* The device and its sessions, misused. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

#include "kmod/device.h"
#include "kmod/fixture.h"

#define SLOTS 3
#define THREADS 3
#define STEPS 400
#define SPARE_BYTE (2 * TINYVM_PAGE - 1) /* of an entry that the guest's top table does not use */

RIG_FIXTURE(device)

static int attach_error(struct guestcc_attach args)
{
	SCOPED_FD fd = attach_fd(&args);

	return MIN(fd, 0);
}

#define WITH(field, value)                                            \
	({                                                            \
		struct guestcc_attach args_ = usual_attach(getpid()); \
		args_.field = (value);                                \
		args_;                                                \
	})

TEST_F_TIMEOUT(device, attach_refuses_what_is_past_its_limits, SLOW)
{
	EXPECT_EQ(0, attach_error(WITH(hz, GUESTCC_MAX_HZ)));
	EXPECT_EQ(-ERANGE, attach_error(WITH(hz, GUESTCC_MAX_HZ + 1)));
	EXPECT_EQ(-ERANGE, attach_error(WITH(max_frames, GUESTCC_MAX_FRAMES + 1)));
	EXPECT_EQ(-ERANGE, attach_error(WITH(max_copy, GUESTCC_MAX_COPY + 8)));
	EXPECT_EQ(-ERANGE, attach_error(WITH(ring_size, 3 << 16)));
	EXPECT_EQ(-EPROTO, attach_error(WITH(version, GUESTCC_ABI_VERSION + 1)));
	EXPECT_EQ(-EINVAL, attach_error(WITH(flags, 1 << 20)));
	EXPECT_EQ(-EOPNOTSUPP, attach_error(WITH(event_config, PERF_COUNT_SW_CONTEXT_SWITCHES)));
	EXPECT_EQ(-ESRCH, attach_error(WITH(pid, 2)));
}

TEST_F_TIMEOUT(device, a_session_reads_its_own_vm_and_no_other, SLOW)
{
	struct session *sessions[2];
	uint64_t word = 0;
	uint32_t ids[2];

	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(tinyvm_start(&self->vms[i], &(struct tinyvm_config){}));
		self->vms[i].tables[SPARE_BYTE] = 'a' + i;
		sessions[i] = attach_session(usual_attach(self->vms[i].pid));
		ASSERT_NE(NULL, sessions[i]);
		ids[i] = first_vm(sessions[i]);
	}
	EXPECT_EQ(1, session_read(sessions[1], ids[1], SPARE_BYTE, &word, 1));
	EXPECT_EQ('b', word);
	EXPECT_EQ(0, session_read(sessions[0], ids[1], SPARE_BYTE, &word, 1));
	EXPECT_EQ(ESRCH, errno);
	/* Neither past the end of a memslot, nor a page that was never touched. */
	EXPECT_EQ(0, session_read(sessions[0], ids[0], TINYVM_TABLES_SIZE, &word, 1));
	EXPECT_EQ(0, session_read(sessions[0], ids[0], TINYVM_TABLES_SIZE - 1, &word, 1));
	EXPECT_EQ(-1, mprotect((void *)sessions[0]->rings, getpagesize(), PROT_READ | PROT_WRITE));
	session_close(sessions[0]);
	session_close(sessions[1]);
}

TEST_F_TIMEOUT(device, malformed_rows_are_refused, SLOW)
{
	struct session *session = attach_session(usual_attach(getpid()));
	struct guestcc_row rows[] = { { 0, 0 }, { 8, 1 } };
	struct guestcc_rule rules[2] = {};
	struct guestcc_table table = { sizeof(table),	 16, 0x1000, {}, (uintptr_t)rows,
				       (uintptr_t)rules, 2,  2 };
	const struct guestcc_row bad[] = { { 8, 2 }, { 16, 1 }, { 0, 1 } };

	ASSERT_NE(NULL, session);
	EXPECT_LT(0, ioctl(session->fd, GUESTCC_ADD_TABLE, &table));
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		rows[1] = bad[i];
		EXPECT_TRUE(ioctl(session->fd, GUESTCC_ADD_TABLE, &table) < 0 && errno == EINVAL);
	}
	table.row_count = UINT32_MAX;
	EXPECT_TRUE(ioctl(session->fd, GUESTCC_ADD_TABLE, &table) < 0 && errno == E2BIG);
	session_close(session);
}

static struct {
	pid_t pid;
	uint32_t vm;
	int fds[SLOTS]; /* whose numbers stay taken: sessions are put in their place */
	unsigned int attached, planned;
} storm;

static void replace_session(GRand *dice, int fd)
{
	struct guestcc_attach args = usual_attach(storm.pid);
	SCOPED_FD session = -1;

	args.flags = g_rand_int(dice) % 4;
	args.max_frames = g_rand_int(dice) % 1100;
	args.max_copy = g_rand_int(dice) % 50000;
	args.ring_size = 8192 << g_rand_int(dice) % 5;
	session = attach_fd(&args);
	if (session >= 0 && dup2(session, fd) == fd)
		__atomic_add_fetch(&storm.attached, 1, __ATOMIC_RELAXED);
}

/* Tails and hints alike. */
static void scribble_on_control(GRand *dice, int fd)
{
	size_t size = sizeof(struct guestcc_control) + getpagesize();
	uint32_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			       g_rand_int(dice) % 8 ? 0 : size);

	if (words == MAP_FAILED)
		return;
	for (size_t i = size / 4 - 2048; i < size / 4; i++)
		words[i] = g_rand_int(dice) >> g_rand_int(dice) % 32 &
			   -(i % 2 == 0 || g_rand_boolean(dice));
	usleep(2000);
	munmap(words, size);
}

static void call_with_noise(GRand *dice, int fd)
{
	uint64_t args[40], buffer[1024] = {};

	for (size_t i = 0; i < G_N_ELEMENTS(args); i++) {
		uint64_t choices[] = { 0, 0, (uintptr_t)buffer, g_rand_int(dice) % 16,
				       (uint64_t)g_rand_int(dice) << 40 };

		args[i] = choices[g_rand_int(dice) % G_N_ELEMENTS(choices)];
	}
	args[0] = (g_rand_boolean(dice) ? (uint64_t)storm.vm << 32 : 2ULL << 32) |
		  g_rand_int(dice) % 28 * 8;
	/* What is written goes to @buffer, so no length may be more than it holds. */
	args[3] = args[3] == (uintptr_t)buffer ? sizeof(buffer) : args[3];
	args[1] = args[0] >> 32 == storm.vm && args[1] == (uintptr_t)buffer ? 4096 : args[1];
	ioctl(fd, GUESTCC_IOC(2 + g_rand_int(dice) % 6), args);
}

static void *misuse(void *seed)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed((uintptr_t)seed);

	for (int step = 0; step < STEPS; step++) {
		int fd = storm.fds[g_rand_int(dice) % SLOTS], roll = g_rand_int(dice) % 64;

		if (roll < 3)
			replace_session(dice, fd);
		else if (roll < 4)
			ioctl(fd, GUESTCC_STOP);
		else if (roll < 12)
			scribble_on_control(dice, fd);
		else if (roll < 16)
			poll(&(struct pollfd){ fd, POLLIN }, 1, 1);
		else if (roll < 22 &&
			 !set_random_plan(fd, dice, storm.vm, 0xffff888000400000, 4096))
			__atomic_add_fetch(&storm.planned, 1, __ATOMIC_RELAXED);
		else
			call_with_noise(dice, fd);
	}
	return NULL;
}

TEST_F_TIMEOUT(device, random_calls_from_several_threads_disturb_neither_the_vm_nor_its_recording,
	       600)
{
	uintptr_t seed = strtoul(getenv("HOSTILE_SEED") ?: "1", NULL, 10) * THREADS;
	pthread_t threads[THREADS];
	struct session *session;

	ASSERT_TRUE(tinyvm_start(self->vms, &(struct tinyvm_config){ .depth = 4 }));
	session = attach_session(usual_attach(self->vms[0].pid));
	ASSERT_NE(NULL, session);
	storm.pid = self->vms[0].pid;
	storm.vm = first_vm(session);
	for (int i = 0; i < SLOTS; i++)
		storm.fds[i] = dup(session->fd);
	session_close(session);
	recorder_start(&self->recorder, "-p %d", storm.pid);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, misuse, (void *)(seed + i));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_GE(storm.attached, 10);
	EXPECT_GE(storm.planned, 10);
	ASSERT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 300));
	ASSERT_TRUE(recorder_tally(&self->recorder, self->vms, 1, 127, &self->tally));
	/* The share of the CPU is one for all sessions, so some of this one's stacks may be cut. */
	EXPECT_GE(self->tally.right, 100);
}

TEST_HARNESS_MAIN
