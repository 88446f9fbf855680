/* SPDX-License-Identifier: GPL-2.0 */
/* Linux on arm64. Its kernels keep frame records, and many list only their code in kallsyms. */
#ifndef GUEST_ARM64_H
#define GUEST_ARM64_H

#include "guest/kernel.h"

extern const struct guest_arch guest_arch_arm64;

#define A64_BL(insn) ((insn) >> 26 == 0x25)

/* arm64_data.c: fills in the known symbols that kallsyms lacks, from the code and the image. */
void arm64_find_data(struct kernel *kernel);

/* arm64_rules.c: rules for the few places where frame records fall short. */
bool arm64_is_stub(const char *name);
void arm64_make_rules(struct kernel *kernel);

#endif
