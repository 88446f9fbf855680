// SPDX-License-Identifier: GPL-2.0
/* At every instruction of real code, x30 is taken for the caller only where the compiler's CFI agrees. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <kselftest_harness.h>

#include "unwind/edge_arm64.h"

#define IS_BL(insn) ((insn) >> 26 == 0x25)
#define IS_CALL(insn) (IS_BL(insn) || ((insn)&0xfffffc1f) == 0xd63f0000)
#define STORES_RECORD(insn) (((insn)&0xfe407fff) == 0xa8007bfd)
#define LOADS_LINK(insn) (((insn)&0xfe407c00) == 0xa8407800 || ((insn)&0xffc0001f) == 0xf940001e)

static int no_more(struct unwind_memory *memory, uint64_t addr)
{
	return GUESTCC_END_UNMAPPED;
}

/* -1 where the code has no entry. */
static int link_is_unsaved(Dwarf_CFI *cfi, uint64_t addr)
{
	g_autofree Dwarf_Frame *frame = NULL;
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_cfi_addrframe(cfi, addr, &frame) ||
	    dwarf_frame_register(frame, 30, space, &ops, &count))
		return -1;
	return !count;
}

/* Between storing the record or loading x30, and a call, x30 and the stack both have the address. */
static bool was_just_moved(const uint32_t *insn)
{
	for (int back = 1; back < 64 && !IS_CALL(insn[-back]); back++) {
		if (STORES_RECORD(insn[-back]) || LOADS_LINK(insn[-back]))
			return true;
	}
	return false;
}

TEST(the_link_register_is_used_where_it_is_right_and_nowhere_else)
{
	unsigned int needed = 0, found = 0, wrong = 0, framed = 0;
	struct unwind_memory memory = { .move = no_more };
	uint64_t link = 0;
	Dwarf_CFI *cfi;
	char *image;
	size_t size;

	/* Its code's addresses are its offsets. */
	ASSERT_TRUE(
		g_file_get_contents("/usr/aarch64-linux-gnu/lib/libc.so.6", &image, &size, NULL));
	memory.bytes = (uint8_t *)image;
	memory.len = size;
	elf_version(EV_CURRENT);
	cfi = dwarf_getcfi_elf(elf_memory(image, size));
	for (uint64_t pc = 0; pc + 4 <= size; pc += 4) {
		const uint32_t *insn = (uint32_t *)(image + pc);
		int unsaved = link_is_unsaved(cfi, pc);
		bool used;

		/* Padding is never run, and its entry means nothing. */
		if (unsaved < 0 || *insn == 0xd503201f)
			continue;
		used = link && guestcc_arm64_returns_to_link(&memory, pc, link);
		needed += unsaved;
		found += unsaved && used;
		framed += !unsaved;
		if (used && !unsaved && !was_just_moved(insn)) {
			TH_LOG("wrong at %#lx", pc);
			wrong++;
		}
		/* The hardest x30 to see through is what the last call left. */
		link = IS_BL(*insn) ? pc + 4 : link;
	}
	TH_LOG("found %u of %u; wrong at %u of %u", found, needed, wrong, framed);
	EXPECT_GT(needed, 10000);
	EXPECT_GE(found * 100, needed * 97);
	EXPECT_EQ(0, wrong);
}

TEST_HARNESS_MAIN
