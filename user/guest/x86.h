/* SPDX-License-Identifier: GPL-2.0 */
/* Linux on x86, 32- and 64-bit. */
#ifndef GUEST_X86_H
#define GUEST_X86_H

#include "base/cursor.h"
#include "guest/arch.h"

/* DWARF's numbers. */
#define X86_64_CX 2
#define X86_64_DI 5
#define X86_64_BP 6
#define X86_64_SP 7
#define I386_SP 4

extern const struct guest_arch guest_arch_x86_64, guest_arch_i386;

#define X86_CALL 0xe8

/* Of the five-byte call or jump @instruction, which is at @addr. */
static inline uint64_t x86_branch_target(const uint8_t *instruction, uint64_t addr)
{
	return addr + 5 + (int32_t)cursor_le32(&(struct cursor){ instruction + 1, 4 });
}

/* x86_rules.c */
uint8_t *x86_copy_entry_text(struct kernel *kernel, size_t *size); /* for g_free(), or NULL */
void x86_make_rules(struct kernel *kernel);
void x86_make_extra_rules(struct kernel *kernel, struct region *region, uint64_t module);

/* x86_stubs.c: adds to @patches the rules for hand-written code that ORC has wrong or lacks. */
void x86_patch_stubs(struct kernel *kernel, const struct region *text, GArray *patches);
bool x86_is_stub(const char *name);
bool x86_is_entry_stub(const char *name);

/* The return address is in the word below SP + @cfa_off. */
static inline struct guestcc_rule x86_call_rule(int cfa_off)
{
	return (struct guestcc_rule){
		.kind = GUESTCC_RULE_CALL,
		.cfa_reg = X86_64_SP,
		.cfa_off = cfa_off,
		.pc = GUESTCC_SAVED_AT_CFA,
		.pc_off = -8,
		.aux = GUESTCC_SAVED_LOST,
	};
}

/* The frame that the CPU pushes, from its address up, is at SP + @cfa_off. */
static inline struct guestcc_rule x86_iret_rule(int cfa_off)
{
	return (struct guestcc_rule){
		.kind = GUESTCC_RULE_TRAP,
		.cfa_reg = X86_64_SP,
		.cfa_off = cfa_off,
		.pc = GUESTCC_SAVED_AT_CFA,
		.sp_off = 3 * 8,
		.aux = GUESTCC_SAVED_LOST,
	};
}

/* A struct pt_regs, of words of this size, is at SP. */
static inline struct guestcc_rule x86_regs_rule(int word)
{
	bool wide = word == 8;

	return (struct guestcc_rule){
		.kind = GUESTCC_RULE_TRAP,
		.cfa_reg = wide ? X86_64_SP : I386_SP,
		.pc = GUESTCC_SAVED_AT_CFA,
		.pc_off = (wide ? 16 : 12) * word,
		.sp_off = (wide ? 19 : 15) * word,
		.fp = GUESTCC_SAVED_AT_CFA,
		.fp_off = (wide ? 4 : 5) * word,
		.aux = GUESTCC_SAVED_AT_CFA,
		.aux_off = (wide ? 5 : 0) * word,
	};
}

#endif
