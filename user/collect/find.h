/* SPDX-License-Identifier: GPL-2.0 */
/* Finds VMs by their KVM descriptors, so any VMM will do, whatever it calls its threads. */
#ifndef COLLECT_FIND_H
#define COLLECT_FIND_H

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct vmm {
	pid_t pid;
	unsigned int vcpus;
	char program[64]; /* such as qemu-system-x86_64 */
	char name[128]; /* from its command line, where QEMU and libvirt put it; else the program */
};

/* Fails, with what to do, if @pid is gone, out of our reach or no VMM. The names are set anyway. */
int vmm_describe(pid_t pid, struct vmm *vmm, struct error *err);

/* Every VMM that we may look into, as struct vmm, by pid. */
GArray *vmm_find_all(void);

/* Whether @pid was started, directly or not, by @ancestor. */
bool pid_descends_from(pid_t pid, pid_t ancestor);

#endif
