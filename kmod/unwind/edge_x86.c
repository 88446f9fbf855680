// SPDX-License-Identifier: GPL-2.0
#include "unwind/edge_x86.h"

#define RETURN_ADDRESS_ABOVE(words, sp, word)                                                  \
	{                                                                                      \
		.kind = GUESTCC_RULE_CALL, .cfa_reg = (sp), .cfa_off = ((words) + 1) * (word), \
		.pc = GUESTCC_SAVED_AT_CFA, .pc_off = -(word),                                 \
	}

/* By whether the code is 32-bit, and whether it has pushed the frame pointer. */
static const struct guestcc_rule rules[2][2] = {
	{ RETURN_ADDRESS_ABOVE(0, 7, 8), RETURN_ADDRESS_ABOVE(1, 7, 8) },
	{ RETURN_ADDRESS_ABOVE(0, 4, 4), RETURN_ADDRESS_ABOVE(1, 4, 4) },
};

/* Instructions as little-endian numbers. */
#define PUSH_BP 0x55
#define RET 0xc3
#define MOV_ESP_EBP 0xe589
#define MOV_RSP_RBP 0xe58948
#define ENDBR32 0xfb1e0ff3
#define ENDBR64 0xfa1e0ff3
#define NOP5 0x0000441f0fULL /* where a kernel's function can be traced */
#define NOP5_I386 0x0026748d3eULL

const struct guestcc_rule *guestcc_x86_edge_rule(struct unwind_memory *memory,
						 const struct guestcc_regs *regs)
{
	bool is_32bit = regs->isa == GUESTCC_ISA_I386;
	u64 code, first5;

	if (guestcc_memory_read(memory, regs->pc, 8, &code))
		return NULL;
	if ((u32)code == ENDBR64 || (u32)code == ENDBR32)
		code >>= 32;
	if ((u8)code == PUSH_BP || (u8)code == RET)
		return &rules[is_32bit][0];
	first5 = code & 0xffffffffffULL;
	if ((first5 == NOP5 || first5 == NOP5_I386) && (u8)(code >> 40) == PUSH_BP)
		return &rules[is_32bit][0];
	if (is_32bit ? (u16)code == MOV_ESP_EBP : (code & 0xffffff) == MOV_RSP_RBP)
		return &rules[is_32bit][1];
	return NULL;
}
