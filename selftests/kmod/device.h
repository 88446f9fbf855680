/* SPDX-License-Identifier: GPL-2.0 */
/* The module's interface, used without the collector, and filled with nonsense from a seed. */
#ifndef KMOD_DEVICE_H
#define KMOD_DEVICE_H

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "collect/session.h"

static inline struct guestcc_attach usual_attach(pid_t pid)
{
	return (struct guestcc_attach){
		.size = sizeof(struct guestcc_attach),
		.version = GUESTCC_ABI_VERSION,
		.pid = pid,
		.event_type = PERF_TYPE_SOFTWARE,
		.hz = 997,
		.max_frames = 127,
		.max_copy = 8192,
		.ring_size = 1 << 20,
	};
}

/* Returns a descriptor, or -errno. */
int attach_fd(struct guestcc_attach *args);
/* NULL on failure. */
struct session *attach_session(struct guestcc_attach args);
/* The id of the session's first VM, or 0. */
uint32_t first_vm(struct session *session);

/* Sets a plan of random rules for the @len bytes at @code, with a random recipe. Returns ioctl()'s result. */
int set_random_plan(int fd, GRand *dice, uint32_t vm, uint64_t code, uint32_t len);

#endif
