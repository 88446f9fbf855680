// SPDX-License-Identifier: GPL-2.0
/* Any registers, rules and memory: the walk ends, within its chain, and gives a reason. */
#include <glib.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "unwind/unwind.h"

#define RULES 8
#define WINDOW 64

static struct guestcc_rule rules[RULES];
static struct cursor stack;

static const struct guestcc_rule *find_rule(struct unwind *unwind, uint64_t pc)
{
	return &rules[pc % RULES];
}

/* The same bytes lie everywhere. */
static int move_window(struct unwind_memory *memory, uint64_t addr)
{
	if (cursor_left(&stack) < WINDOW)
		return GUESTCC_END_UNMAPPED;
	memory->start = addr - addr % WINDOW;
	memory->len = WINDOW;
	memory->bytes =
		stack.data + stack.off + addr / WINDOW % (cursor_left(&stack) / WINDOW) * WINDOW;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct unwind_memory memory = { .move = move_window };
	struct unwind unwind = { .memory = &memory };
	const void *regs, *rule_bytes;
	g_autofree uint64_t *chain = NULL;
	enum guestcc_end end;
	uint8_t options;

	stack = (struct cursor){ data, size };
	options = cursor_u8(&stack);
	unwind.max_frames = 1 + cursor_u8(&stack);
	rule_bytes = cursor_take(&stack, sizeof(rules));
	regs = cursor_take(&stack, sizeof(unwind.regs));
	if (stack.overrun)
		return 0;
	memcpy(rules, rule_bytes, sizeof(rules));
	memcpy(&unwind.regs, regs, sizeof(unwind.regs));
	unwind.find_rule = options & 1 ? find_rule : NULL;
	unwind.kernel_fp = options & 2;
	unwind.user_fp = options & 4;
	unwind.chain = chain = g_new(uint64_t, GUESTCC_CHAIN_WORDS(unwind.max_frames));
	guestcc_unwind_start(&unwind);
	end = guestcc_unwind(&unwind);
	if (end == GUESTCC_END_USER_BOUNDARY)
		end = guestcc_unwind(&unwind);
	if (!end || end >= GUESTCC_END_COUNT || unwind.frames > unwind.max_frames)
		abort();
	return 0;
}
