/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions that a real program really ran, found by single-stepping it. */
#ifndef GEN_EXECUTION_H
#define GEN_EXECUTION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum insn_class {
	INSN_PLAIN,
	INSN_SET_CR3,
	INSN_JCC,
	INSN_JMP,
	INSN_CALL,
	INSN_RET,
	INSN_SYSCALL,
	INSN_INT,
	INSN_SYSRET,
	INSN_IRET,
	INSN_VMENTRY,
};

struct insn {
	uint64_t ip, target; /* the second is 0 unless the instruction holds it */
	enum insn_class class;
	unsigned int len;
};

struct mapping {
	uint64_t start, end, offset;
	char path[256];
};

struct execution {
	char comm[16];
	int bits;
	GArray *steps; /* struct insn */
	GArray *mappings;
};

/* Exits if the bytes are no instruction. */
struct insn insn_decode(uint64_t ip, const uint8_t *bytes, size_t len, int bits);
/* Runs a command line, with its output thrown away, until it ends or has run @steps_max. */
struct execution *execution_record(const char *command, unsigned int steps_max);

/* The same, but it keeps the result in the folder @cache and uses it again: stepping is slow. */
struct execution *execution_record_once(const char *command, unsigned int steps_max,
					const char *cache);

#endif
