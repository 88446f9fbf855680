/* SPDX-License-Identifier: GPL-2.0 */
/* Bounds the share of our time that a guest can have us spend on one job. */
#ifndef COLLECT_ALLOWANCE_H
#define COLLECT_ALLOWANCE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A boot needs a burst of each job; after that a guest gets a twentieth of our time for it. */
#define ALLOWANCE_BURST_US (20 * G_USEC_PER_SEC)
#define ALLOWANCE_SHARE 20

struct allowance {
	int64_t credit_us, since_us;
};

static inline bool allowance_begin(struct allowance *allowance)
{
	int64_t now = g_get_monotonic_time();

	allowance->credit_us += (now - allowance->since_us) / ALLOWANCE_SHARE;
	allowance->credit_us = MIN(allowance->credit_us, ALLOWANCE_BURST_US);
	allowance->since_us = now;
	return allowance->credit_us > 0;
}

static inline void allowance_end(struct allowance *allowance)
{
	allowance->credit_us -= g_get_monotonic_time() - allowance->since_us;
}

#endif
