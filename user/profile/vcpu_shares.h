/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where each vCPU's time goes. The host's scheduler says how long its thread ran, waited and
 * slept; the samples, and the count of lost ones, divide the time that it ran.
 */
#ifndef PROFILE_VCPU_SHARES_H
#define PROFILE_VCPU_SHARES_H

#include "profile/tally.h"

/* These follow enum activity. */
enum {
	SHARE_LOST = ACTIVITY_COUNT, /* it ran, and no sample says where */
	SHARE_WAITING,
	SHARE_IDLE,
	SHARE_COUNT
};

struct vcpu_shares {
	uint32_t vm;
	int32_t vcpu;
	uint64_t wall_ns; /* 0 if the source does not say: the shares are then of its samples */
	double share[SHARE_COUNT]; /* they add up to 1 */
};

/* A GArray of struct vcpu_shares, by VM and vCPU. */
GArray *vcpu_shares_of(const struct tally *tally);
const char *vcpu_share_name(unsigned int share);

#endif
