// SPDX-License-Identifier: GPL-2.0
/*
 * A guest whose stack, pointers, spare page tables and vectors are rewritten from a seed while it
 * is sampled, in one mode after another. HOSTILE_SAMPLES and HOSTILE_SEED set how long and how.
 */
#include "collect/drain.h"
#include "kmod/device.h"
#include "kmod/fixture.h"

#define CODE_BYTES 4096

static const char *const modes[] = { "4level", "5level",    "32bit",	 "pae",
				     "compat", "4level-2m", "32bit-pse", "unpaged" };
static uint32_t seed;

RIG_FIXTURE(hostile)

/* Pointers into the window and to its edges, entries of page tables, gates, and noise. */
static uint64_t evil_word(GRand *dice, const struct tinyvm_config *config, uint64_t near)
{
	uint64_t gva = tinyvm_x86_window_gva(config), gpa = tinyvm_arch_window_gpa(config);
	uint64_t noise = (uint64_t)g_rand_int(dice) << 32 | g_rand_int(dice);
	uint64_t within = noise % (TINYVM_WINDOW + 4 * TINYVM_PAGE) & ~7ULL;

	switch (noise >> 58) {
	default:
		return gva + near + 16 + (noise % 8192 & ~7ULL);
	case 7 ... 8:
		return gva + within;
	case 9:
		return (gva + within) ^ 1ULL << (22 + (noise >> 32) % 35);
	case 10:
		return gva + (noise >> 40 & 1) * TINYVM_WINDOW - 16 + noise % 32;
	case 11 ... 13:
		return ((gpa + within - 2 * TINYVM_PAGE) & ~0xfffULL) | (noise >> 40 & 0xfe) | 1;
	case 14:
		return noise;
	}
}

/* Leaves alone only the code, and the entries that map the window: without them the guest dies. */
static void rewrite_memory(struct tinyvm_machine *machine)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
	g_autofree uint64_t *needed = g_memdup2(machine->tables, 8 * TINYVM_PAGE);
	uint64_t *tables = (uint64_t *)machine->tables;

	for (uint64_t round = 0;; round++) {
		uint64_t at = CODE_BYTES + round * 8 % (TINYVM_WINDOW - CODE_BYTES);
		uint32_t entry = g_rand_int(dice) % TINYVM_PAGE;

		*(volatile uint64_t *)tinyvm_x86_at(machine, at) =
			evil_word(dice, machine->config, at);
		if (round % 64)
			continue;
		if (!needed[entry] && strncmp(machine->config->mode, "pae", 3) != 0)
			tables[entry] = evil_word(dice, machine->config, at);
		for (int i = 0; i < 2; i++)
			((volatile uint64_t *)machine->unvisited)[i] =
				evil_word(dice, machine->config, at / 2 / (i + 1) & ~7);
		*(volatile uint64_t *)tinyvm_x86_at(machine,
						    TINYVM_WINDOW / 2 + round / 64 % 2 * 8) =
			evil_word(dice, machine->config, at) | 1ULL << 47;
		if (round >= TINYVM_WINDOW / 8 && round % 4096 == 0)
			usleep(1000);
	}
}

struct verdict {
	uint64_t samples, frames, outside, too_long;
	uint64_t ends[GUESTCC_END_COUNT];
};

static void judge(const struct batch *batch, struct verdict *verdict)
{
	const uint64_t outside = TINYVM_OUTSIDE;

	for (uint32_t i = 0; i < batch->count; i++) {
		const struct guestcc_sample *sample = batch->samples[i].sample;
		const struct guestcc_copy *copy = sample_parts(sample).copy;

		verdict->samples++;
		verdict->frames += sample->guest_len;
		verdict->ends[sample->end % GUESTCC_END_COUNT]++;
		verdict->outside += !!memmem(sample, sample->header.size, &outside, 4);
		verdict->too_long +=
			sample->guest_len >
				GUESTCC_CHAIN_WORDS(batch->session->attach.max_frames) ||
			(copy && copy->len > batch->session->attach.max_copy);
	}
}

static void sample_until(struct tinyvm *vm, struct session *session, uint64_t wanted,
			 struct verdict *verdict)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
	SCOPED(drain) drain = {};
	struct error err;

	drain_start(&drain, 0, &err);
	drain_add(&drain, session);
	while (verdict->samples < wanted && tinyvm_is_running(vm)) {
		GQueue batches;

		set_random_plan(session->fd, dice, g_rand_int(dice) % 3 ? first_vm(session) : 0,
				tinyvm_x86_window_gva(&vm->config), TINYVM_WINDOW);
		usleep(30000);
		drain_take(&drain, &batches);
		g_queue_foreach(&batches, (GFunc)judge, verdict);
		g_queue_clear_full(&batches, g_free);
	}
}

TEST_F_TIMEOUT(hostile, no_read_leaves_its_ram_and_no_sample_outgrows_its_limits, 14400)
{
	uint64_t wanted = strtoull(getenv("HOSTILE_SAMPLES") ?: "16000", NULL, 10), reasons = 0;
	struct verdict verdict = {};

	for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
		struct tinyvm_config config = {
			.mode = modes[i],
			.user = i % 4 == 3,
			.work = WORK_WANDER,
			.fp = FP_UNVISITED,
			.meddle = rewrite_memory,
		};
		struct guestcc_attach args;
		struct session *session;

		seed = strtoul(getenv("HOSTILE_SEED") ?: "1", NULL, 10) * 100 + i;
		if (!tinyvm_start(self->vms, &config) && self->vms[0].shared->unsupported)
			continue;
		args = usual_attach(self->vms[0].pid);
		args.hz = 5000;
		session = attach_session(args);
		ASSERT_NE(NULL, session);
		/* The real collector meets the same guest, and its false vectors. */
		if (i < 2)
			recorder_start(&self->recorder, "-p %d -F 99", self->vms[0].pid);
		sample_until(self->vms, session, wanted * (i + 1) / G_N_ELEMENTS(modes), &verdict);
		EXPECT_TRUE(tinyvm_is_running(self->vms));
		if (i < 2)
			EXPECT_EQ(0, recorder_stop_after(&self->recorder, self->vms, 0));
		session_close(session);
		recorder_release(&self->recorder);
		tinyvm_release(self->vms);
	}
	for (int end = 0; end < GUESTCC_END_COUNT; end++)
		reasons += !!verdict.ends[end];
	TH_LOG("%lu samples, of %lu words, ended for %lu reasons", verdict.samples, verdict.frames,
	       reasons);
	EXPECT_GE(verdict.samples, wanted);
	EXPECT_GE(verdict.frames, 3 * verdict.samples);
	EXPECT_GE(reasons, 7);
	EXPECT_EQ(0, verdict.outside);
	EXPECT_EQ(0, verdict.too_long);
}

TEST_HARNESS_MAIN
