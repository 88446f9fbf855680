/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COLLECT_SANDBOX_H
#define COLLECT_SANDBOX_H

#include "base/error.h"

/*
 * Gives up, for good, root's uid, every capability, and every system call that names a file, a
 * network address or another process's memory. Those then fail with EPERM, for libraries probe
 * for optional files. The caller must have one thread.
 */
int sandbox_enter(struct error *err);

#endif
