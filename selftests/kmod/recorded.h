/* SPDX-License-Identifier: GPL-2.0 */
/* Runs "guestcc record" as a user would, and compares the file with what tiny VMs must give. */
#ifndef KMOD_RECORDED_H
#define KMOD_RECORDED_H

#include "kmod/tinyvm.h"
#include "profile/profile.h"

struct recorder {
	pid_t pid;
	char path[64], log_path[64];
	char log[4096]; /* its standard error, once it has ended */
	int status;
};

/* Starts it with these words after "record -o FILE", and returns once it has attached or failed. */
__attribute__((format(printf, 2, 3))) void recorder_start(struct recorder *recorder,
							  const char *fmt, ...);
/* The child that reads the guest. */
pid_t recorder_worker(const struct recorder *recorder);
/* Returns its exit status, or 128 plus the signal that ended it. */
int recorder_wait(struct recorder *recorder);
void recorder_release(struct recorder *recorder);

struct tally {
	uint64_t samples, lost[LOSS_COUNT];
	uint64_t early; /* taken before the guest had reached its last function */
	uint64_t unloaded; /* in the host, between two vCPUs, with the other's VMCS still current */
	uint64_t activities[ACTIVITY_COUNT];
	/* Samples whose guest frames are exactly those of their VM and vCPU, in the right mode. */
	uint64_t right;
	uint64_t right_by_vcpu[2][TINYVM_VCPUS_MAX];
	uint64_t ends[GUESTCC_END_COUNT]; /* of the right ones */
	uint64_t period_ns;
};

/* Reads the file. @vms are one or two; a stack is expected to be cut to @max_frames. */
bool recorder_tally(const struct recorder *recorder, const struct tinyvm *vms,
		    unsigned int vm_count, unsigned int max_frames, struct tally *tally);

#endif
