/* SPDX-License-Identifier: GPL-2.0 */
/* As much of GDB's remote protocol as it takes to step a vCPU of QEMU. Any failure exits. */
#ifndef PTRIG_GDB_H
#define PTRIG_GDB_H

#include <stddef.h>
#include <stdint.h>

struct registers {
	uint64_t rip, rcx, rsp, cr3;
};

/* Stops the VM. */
void gdb_connect(const char *path);
struct registers gdb_registers(void);
void gdb_read(uint64_t addr, void *bytes, size_t len);
void gdb_step(void);
/* Lets the VM run to @addr, which its present page tables map. */
void gdb_run_to(uint64_t addr);

#endif
