// SPDX-License-Identifier: GPL-2.0
/* Any stack that is laid out as its rules say comes back exactly, and a cut one as a prefix. */
#include <glib.h>
#include <kselftest_harness.h>

#include "unwind/unwind.h"

#define DEPTH 60
#define STACK 0x70000000
#define STACK_SIZE 32768
#define CODE 0x400000
#define FUNCTION 256 /* frame n runs in the function at CODE + n * FUNCTION */

struct model {
	struct unwind unwind;
	struct unwind_memory memory;
	GRand *rand;
	unsigned int word, sp_reg, fp_reg;
	uint64_t sp, fp, readable_to;
	uint8_t stack[STACK_SIZE];
	struct guestcc_rule rules[DEPTH];
	uint64_t wanted[2 * DEPTH], got[GUESTCC_CHAIN_WORDS(DEPTH)];
	unsigned int wanted_len, signals;
	bool may_lack_rule;
};

static uint32_t pick(struct model *m, uint32_t count)
{
	return g_rand_int_range(m->rand, 0, count);
}

static void push(struct model *m, uint64_t value)
{
	m->sp -= m->word;
	memcpy(m->stack + m->sp - STACK, &value, m->word);
}

static void push_locals(struct model *m)
{
	for (int n = pick(m, 12); n; n--)
		push(m,
		     pick(m, 2) ? STACK + pick(m, STACK_SIZE) : CODE + pick(m, DEPTH * FUNCTION));
}

/* Each of these lays out a frame that was called from @pc, and gives its rule. */

static struct guestcc_rule frame_with_record(struct model *m, uint64_t pc)
{
	int word = m->word;

	push(m, pc);
	push(m, m->fp);
	m->fp = m->sp;
	push_locals(m);
	if (m->may_lack_rule && pick(m, 2))
		return (struct guestcc_rule){ GUESTCC_RULE_NONE };
	return (struct guestcc_rule){
		GUESTCC_RULE_CALL,    GUESTCC_CFA_REG,	   m->fp_reg,	    GUESTCC_SAVED_AT_CFA,
		GUESTCC_SAVED_AT_CFA, .cfa_off = 2 * word, .pc_off = -word, .fp_off = -2 * word
	};
}

static struct guestcc_rule frame_without_pointer(struct model *m, uint64_t pc)
{
	struct guestcc_rule rule = { GUESTCC_RULE_CALL, GUESTCC_CFA_REG, m->sp_reg,
				     GUESTCC_SAVED_AT_CFA, .pc_off = -m->word };
	uint64_t cfa = m->sp;

	push(m, pc);
	push_locals(m);
	if (pick(m, 2)) {
		push(m, m->fp);
		rule.fp = GUESTCC_SAVED_AT_CFA;
		rule.fp_off = m->sp - cfa;
		m->fp = g_rand_int(m->rand);
	}
	rule.cfa_off = cfa - m->sp;
	return rule;
}

static struct guestcc_rule frame_realigned(struct model *m, uint64_t pc)
{
	uint64_t cfa = m->sp;

	push(m, pc);
	m->sp &= -64;
	push(m, m->fp);
	m->fp = m->sp;
	push(m, cfa);
	push_locals(m);
	return (struct guestcc_rule){ GUESTCC_RULE_CALL,   GUESTCC_CFA_LOAD,
				      m->fp_reg,	   GUESTCC_SAVED_AT_CFA,
				      GUESTCC_SAVED_AT_FP, .cfa_off = -m->word,
				      .pc_off = -m->word };
}

static struct guestcc_rule frame_of_signal(struct model *m, uint64_t pc)
{
	uint64_t interrupted = m->sp;

	m->sp -= 128;
	push(m, interrupted);
	push(m, m->fp);
	push(m, pc);
	m->fp = 0;
	m->signals++;
	m->wanted[m->wanted_len++] = GUESTCC_MARK_GUEST_USER;
	return (struct guestcc_rule){ GUESTCC_RULE_SIGNAL,  GUESTCC_CFA_REG,	  m->sp_reg,
				      GUESTCC_SAVED_AT_SP,  GUESTCC_SAVED_AT_CFA, .fp_off = m->word,
				      .sp_off = 2 * m->word };
}

static const struct guestcc_rule *find_rule(struct unwind *unwind, uint64_t pc)
{
	return &((struct model *)unwind)->rules[(pc - CODE) / FUNCTION];
}

/* Small windows, so that moving is tried as well. */
static int move_window(struct unwind_memory *memory, uint64_t addr)
{
	const struct model *m = (struct model *)((char *)memory - offsetof(struct model, memory));

	if (addr < m->sp || addr >= m->readable_to)
		return GUESTCC_END_COPY;
	memory->start = MAX(addr & -64, m->sp);
	memory->len = MIN((addr | 63) + 1, m->readable_to) - memory->start;
	memory->bytes = m->stack + memory->start - STACK;
	return 0;
}

/* An interrupt can come at a function's first byte, and a call can be its last. */
static uint64_t place_in(struct model *m, unsigned int function, bool exact)
{
	return CODE + function * FUNCTION + pick(m, 2) * (FUNCTION - 1) + !exact;
}

static void generate(struct model *m, enum guestcc_isa isa)
{
	static struct guestcc_rule (*const kinds[])(struct model *, uint64_t) = {
		frame_of_signal, frame_with_record, frame_without_pointer, frame_realigned
	};
	unsigned int depth = 1 + pick(m, DEPTH);

	m->word = isa == GUESTCC_ISA_I386 ? 4 : 8;
	m->sp_reg = isa == GUESTCC_ISA_I386 ? 4 : isa == GUESTCC_ISA_A64 ? 31 : 7;
	m->fp_reg = isa == GUESTCC_ISA_I386 ? 5 : isa == GUESTCC_ISA_A64 ? 29 : 6;
	m->sp = m->readable_to = STACK + STACK_SIZE;
	m->rules[0].kind = GUESTCC_RULE_ROOT;
	for (unsigned int i = 1; i < depth; i++) {
		unsigned int kind =
			m->signals < GUESTCC_MAX_SWITCHES && !pick(m, 8) ? 0 : 1 + pick(m, 3);
		uint64_t pc = m->wanted[m->wanted_len++] = place_in(m, i - 1, !kind);

		/* An arm64 record does not tell its caller's stack pointer. */
		m->may_lack_rule = isa != GUESTCC_ISA_A64 || m->rules[i - 1].cfa_reg != m->sp_reg;
		m->rules[i] = kinds[kind](m, pc);
	}
	m->unwind = (struct unwind){
		.regs = { place_in(m, depth - 1, true), .known = ~0U, .isa = isa,
			  .flags = GUESTCC_REGS_USER },
		.memory = &m->memory,
		.find_rule = find_rule,
		.user_fp = true,
		.chain = m->got,
		.max_frames = DEPTH,
	};
	m->unwind.regs.r[m->sp_reg] = m->sp;
	m->unwind.regs.r[m->fp_reg] = m->fp;
	m->wanted[m->wanted_len++] = m->unwind.regs.pc;
	m->wanted[m->wanted_len++] = GUESTCC_MARK_GUEST_USER;
	m->memory.move = move_window;
}

static struct model *model_new(uint32_t seed)
{
	static const enum guestcc_isa isas[] = { GUESTCC_ISA_X86_64, GUESTCC_ISA_I386,
						 GUESTCC_ISA_A64 };
	struct model *m = g_new0(struct model, 1);

	m->rand = g_rand_new_with_seed(seed);
	generate(m, isas[seed % 3]);
	return m;
}

/* Returns why it ended, or -1 if the chain is not the start of the true one. */
static int walk(struct model *m)
{
	int end;

	g_rand_free(m->rand);
	guestcc_unwind_start(&m->unwind);
	end = guestcc_unwind(&m->unwind);
	for (unsigned int i = 0; i < m->unwind.len; i++) {
		if (i >= m->wanted_len || m->got[i] != m->wanted[m->wanted_len - 1 - i])
			return -1;
	}
	return end;
}

TEST(a_generated_stack_comes_back_exactly)
{
	for (uint32_t seed = 0; seed < 20000; seed++) {
		g_autofree struct model *m = model_new(seed);

		ASSERT_EQ(GUESTCC_END_ROOT, walk(m)) TH_LOG("seed %u", seed);
		ASSERT_EQ(m->wanted_len, m->unwind.len);
	}
}

TEST(a_stack_cut_anywhere_gives_true_frames_and_says_so)
{
	for (uint32_t seed = 0; seed < 20000; seed++) {
		g_autofree struct model *m = model_new(seed);
		int end;

		m->readable_to = m->sp + pick(m, (m->readable_to - m->sp) / m->word + 1) * m->word;
		end = walk(m);
		ASSERT_NE(-1, end) TH_LOG("seed %u", seed);
		ASSERT_EQ(end == GUESTCC_END_ROOT, m->wanted_len == m->unwind.len);
	}
}

static const struct guestcc_rule *find_arm64_rule(struct unwind *unwind, uint64_t pc)
{
	/* As GCC lays a frame out: the record at the bottom, and the CFA by the stack pointer. */
	static const struct guestcc_rule rules[] = {
		{ GUESTCC_RULE_ROOT },
		{ GUESTCC_RULE_CALL, GUESTCC_CFA_REG, 31, GUESTCC_SAVED_AT_CFA,
		  GUESTCC_SAVED_AT_CFA, .cfa_off = 32, .pc_off = -24, .fp_off = -32 },
		{ GUESTCC_RULE_NONE },
	};

	return &rules[(pc - CODE) / FUNCTION];
}

TEST(on_arm64_a_rule_goes_on_from_the_record_after_code_without_one)
{
	const uint64_t stack[] = {
		STACK + 32, CODE + FUNCTION + 4, 1, 2, 0, CODE + 4, 3, CODE + 8
	};
	struct unwind_memory memory = { STACK, sizeof(stack), (const uint8_t *)stack };
	uint64_t chain[GUESTCC_CHAIN_WORDS(DEPTH)];
	struct unwind unwind = {
		.regs = { CODE + 2 * FUNCTION, .known = 1U << 29 | 1U << 31, .isa = GUESTCC_ISA_A64,
			  .r[29] = STACK, .r[31] = STACK },
		.memory = &memory,
		.find_rule = find_arm64_rule,
		.kernel_fp = true,
		.chain = chain,
		.max_frames = DEPTH,
	};

	EXPECT_EQ(GUESTCC_END_ROOT, guestcc_unwind(&unwind));
	ASSERT_EQ(2, unwind.len);
	EXPECT_EQ(CODE + 4, chain[1]);
}

TEST(the_frame_limit_is_exact)
{
	for (uint32_t seed = 0; seed < 5000; seed++) {
		g_autofree struct model *m = model_new(seed);
		uint32_t depth = m->wanted_len - m->signals - 1, limit = 1 + pick(m, depth);

		m->unwind.max_frames = limit;
		ASSERT_EQ(limit == depth ? GUESTCC_END_ROOT : GUESTCC_END_MAX_STACK, walk(m));
		ASSERT_EQ(limit, m->unwind.frames);
	}
}

TEST_HARNESS_MAIN
