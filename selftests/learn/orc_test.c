// SPDX-License-Identifier: GPL-2.0
/* One stack, described in each of ORC's formats and unwound by the rows made of that. */
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "guest/orc.h"
#include "unwind/unwind.h"

#define TEXT 0xffffffff81000000
#define IPS 0xffffffff82000000
#define STACK 0xffffc90000010000
#define USER_PC 0x401234

FIXTURE(orc){};

FIXTURE_VARIANT(orc)
{
	enum orc_format format;
	uint16_t sp, bp, prev_sp, sp_indirect; /* registers */
	uint16_t call, regs, end; /* the bits above them */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(orc, linux_4_14) { ORC_4_14, 5, 4, 1, 9, 0x000, 0x100, 0x400 };
FIXTURE_VARIANT_ADD(orc, linux_6_3) { ORC_6_3, 5, 4, 1, 9, 0x000, 0x500, 0x800 };
FIXTURE_VARIANT_ADD(orc, linux_6_4) { ORC_6_4, 5, 4, 1, 9, 0x200, 0xb00, 0x100 };
FIXTURE_VARIANT_ADD(orc, linux_7_1) { ORC_7_1, 3, 4, 8, 9, 0x200, 0xb00, 0x100 };
/* clang-format on */

FIXTURE_SETUP(orc)
{
}

FIXTURE_TEARDOWN(orc)
{
}

struct table {
	int32_t ips[16];
	int16_t entries[16][3];
	struct orc orc;
};

static void add(struct table *table, uint32_t offset, int16_t sp_offset, int16_t bp_offset,
		uint16_t flags)
{
	uint32_t i = table->orc.count++;

	table->ips[i] = TEXT + offset - (IPS + 4UL * i);
	memcpy(table->entries[i], (int16_t[]){ sp_offset, bp_offset, flags }, ORC_ENTRY_BYTES);
}

static void make_table(struct table *table, const FIXTURE_VARIANT(orc) * v)
{
	*table = (struct table){ .orc = { IPS, (uint8_t *)table->ips, (uint8_t *)table->entries } };
	add(table, 0x000, 0, 0, 0); /* where an address repeats, the last entry holds */
	add(table, 0x000, 24, -16,
	    v->call | v->sp | v->prev_sp << 4); /* a handler, on the interrupt stack */
	add(table, 0x100, 16, 0, v->call | v->sp_indirect); /* the switch to that stack */
	add(table, 0x200, 16, -16, v->call | v->bp | v->prev_sp << 4); /* a function with a frame */
	add(table, 0x300, 0, 0, v->regs | v->sp); /* the entry from user mode */
	add(table, 0x400, 0, 0, v->end);
	for (int i = 0; i < 4; i++)
		add(table, 0x500 + i, 8 * (i + 1), 0, v->call | v->sp);
}

static struct rows *rows_in_use;

static const struct guestcc_rule *find_rule(struct unwind *unwind, uint64_t pc)
{
	return rows_find(rows_in_use, pc);
}

static int leave_stack(struct unwind_memory *memory, uint64_t addr)
{
	return GUESTCC_END_UNMAPPED;
}

TEST_F(orc, is_recognised_and_leads_across_stacks_to_the_user_registers)
{
	const uint64_t stack[128] = {
		/* The task's stack, and above it the one for interrupts. */
		[11] = TEXT + 0x210,
		[21] = TEXT + 0x310,
		[22 + 4] = 0x7ffd0040,
		[22 + 16] = USER_PC,
		0x33,
		0x202,
		0x7ffd0000,
		[101] = STACK + 20 * 8,
		TEXT + 0x110,
		STACK + 10 * 8,
	};
	const uint64_t wanted[] = {
		GUESTCC_MARK_GUEST_KERNEL, TEXT + 0x10, TEXT + 0x110, TEXT + 0x210, TEXT + 0x310,
		GUESTCC_MARK_GUEST_USER,   USER_PC
	};
	uint64_t chain[GUESTCC_CHAIN_WORDS(16)];
	struct unwind unwind = {
		.regs = { .pc = TEXT + 0x10, .known = 0xffff, .r[7] = STACK + 100 * 8 },
		.memory = &(struct unwind_memory){ STACK, sizeof(stack), (const uint8_t *)stack,
						   leave_stack },
		.find_rule = find_rule,
		.chain = chain,
		.max_frames = 16,
	};
	SCOPED(rows) rows = { TEXT, 0x1000 };
	struct table table;

	make_table(&table, variant);
	ASSERT_EQ(variant->format, orc_detect(&table.orc));
	ASSERT_TRUE(orc_convert(&table.orc, variant->format, &rows));
	rows_in_use = &rows;
	guestcc_unwind_start(&unwind);
	EXPECT_EQ(GUESTCC_END_USER_BOUNDARY, guestcc_unwind(&unwind));
	ASSERT_EQ(G_N_ELEMENTS(wanted), unwind.len);
	EXPECT_EQ(0, memcmp(wanted, chain, sizeof(wanted)));
	EXPECT_EQ(0x7ffd0000, unwind.regs.r[7]);
	EXPECT_EQ(0x7ffd0040, unwind.regs.r[6]);
	EXPECT_EQ(GUESTCC_RULE_STOP, rows_find(&rows, TEXT + 0x410)->kind);
}

TEST_F(orc, entries_out_of_order_give_no_rows)
{
	SCOPED(rows) rows = { TEXT, 0x1000 };
	struct table table;

	make_table(&table, variant);
	add(&table, 0x250, 8, 0, variant->call | variant->sp);
	EXPECT_FALSE(orc_convert(&table.orc, variant->format, &rows));
	EXPECT_EQ(NULL, rows_find(&rows, TEXT + 0x10));
}

TEST_HARNESS_MAIN
