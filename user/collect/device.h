/* SPDX-License-Identifier: GPL-2.0 */
/* Attaching through /dev/guestcc: the one step that needs privilege. */
#ifndef COLLECT_DEVICE_H
#define COLLECT_DEVICE_H

#include <uapi/guestcc.h>

#include "collect/collect.h"

/* Each returns a descriptor, or fails with what to do. */
int device_open(struct error *err);
int device_attach(int device, const struct collect_options *options, pid_t pid,
		  struct guestcc_attach *args, struct error *err);

#endif
