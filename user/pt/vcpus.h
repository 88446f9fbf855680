/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which of a VMM's threads runs which vCPU, where no name says so. A guest makes a record on a
 * vCPU only while that vCPU's thread is in the guest, so each record is a vote.
 */
#ifndef PT_VCPUS_H
#define PT_VCPUS_H

#include "pt/session.h"

#define VCPU_VOTES_MAX 4096

/*
 * Gives the guest's machine its vCPU threads. @times has, for each vCPU, NULL or a timeline of
 * bare host times at which it made records. Returns how many of those vCPUs have no thread.
 */
unsigned int vcpus_identify(struct perf_session *session, struct perf_machine *guest,
			    const GPtrArray *times);

#endif
