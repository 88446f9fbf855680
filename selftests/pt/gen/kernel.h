/* SPDX-License-Identifier: GPL-2.0 */
/* A build of kernel.S: its instructions, its labels, and the /proc files that describe it. */
#ifndef GEN_KERNEL_H
#define GEN_KERNEL_H

#include "recorder.h"
#include "symbols/elf_file.h"

struct kernel {
	struct elf_file file;
	int bits;
	GHashTable *insns;
	bool key_is_on;
	uint64_t _text, syscall_entry, irq_entry, do_exit, poke_text, static_key, static_key_on;
	uint64_t __perf_event_task_sched_out, __switch_to_asm, __switch_to, finish_switch,
		ret_from_fork;
	uint64_t unless_alone, vcpu_thread, vm_exit, module_work;
};

/* Opens the file @name beside this program. */
struct kernel *kernel_open(const char *name);
const struct insn *kernel_insn(struct kernel *kernel, uint64_t ip);
/* Writes kallsyms, kcore and modules into the new folder @dir, and the mappings to @r. */
void kernel_publish(struct kernel *kernel, const char *dir, struct recorder *r);
/* Turns static_key's first instruction into a jump or back. */
void kernel_flip_key(struct kernel *kernel, struct recorder *r, struct moment_on_cpu at);

#endif
