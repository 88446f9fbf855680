// SPDX-License-Identifier: GPL-2.0
/*
 * The rules that are read off a kernel's own instructions. The input is its memory: some ORC, and
 * then code, in which the functions that get rules follow each other.
 */
#include "base/scoped.h"
#include "fuzz/sound_rows.h"
#include "guest/arm64.h"
#include "guest/x86.h"
#include "learn/toy.h"

#define BASE 0xffffffff81000000
#define ORC_COUNT 4UL
#define TEXT (BASE + 64)

static const char *const functions[] = {
	"error_entry",
	"do_syscall_64",
	"__x86_indirect_thunk_rax",
	"__switch_to_asm",
	"srso_safe_ret",
	"ret_from_fork",
	"ret_from_fork_asm",
	"el0t_64_sync",
	"el1h_64_irq",
	"ret_to_user",
	"ret_to_kernel",
	"call_on_irq_stack",
	"__primary_switched",
	"m_next",
	"seq_list_next",
	"vectors",
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct guest_arch *const arches[] = { &guest_arch_x86_64, &guest_arch_i386,
							   &guest_arch_arm64 };
	struct cursor input = { data, size };
	uint8_t arch = cursor_u8(&input), first = cursor_u8(&input);
	uint64_t step = 4 + cursor_le16(&input) % 64 * 4UL, end = TEXT;
	SCOPED(flat_ram) flat = {};
	SCOPED(kernel) kernel = {};
	struct region *program;

	if (input.overrun)
		return 0;
	flat_ram_init(&flat, data + input.off, BASE, cursor_left(&input));
	toy_init(&kernel, arches[arch % G_N_ELEMENTS(arches)], &flat.ram);
	for (size_t i = 0; i < G_N_ELEMENTS(functions); i++, end += step)
		toy_add_function(&kernel, end, functions[(first + i) % G_N_ELEMENTS(functions)]);
	toy_set_text(&kernel, TEXT, end);
	kernel.known[SYM_START_ORC_IPS] = BASE;
	kernel.known[SYM_STOP_ORC_IPS] = kernel.known[SYM_START_ORC] = BASE + 4 * ORC_COUNT;
	kernel.known[SYM_SINITTEXT] = arch & 0x80 ? end + 1 : 0; /* where read-only data ends */
	kernel.arch->settle(&kernel);
	kernel.arch->make_rules(&kernel);

	program = regions_prepare(&kernel, end, step, BASE);
	if (program) {
		kernel.arch->make_extra_rules(&kernel, program, 0);
		regions_commit(&kernel, program);
	}
	for (guint i = 0; i < kernel.regions->len; i++)
		expect_sound_rows(&((struct region *)kernel.regions->pdata[i])->rows);
	return 0;
}
