/* SPDX-License-Identifier: GPL-2.0 */
/* Makes each vCPU's time add up, by the scheduler's count of it and the module's of ticks. */
#ifndef COLLECT_ACCOUNT_H
#define COLLECT_ACCOUNT_H

#include "collect/vm.h"

/* A vCPU's thread, and how much of each count the sink has heard of. */
struct account {
	struct collected_vm *vm;
	struct guestcc_vcpu latest;
	uint64_t listed_at;
	uint64_t time, run_ns, wait_ns, lost[LOSS_COUNT];
};

/* Lists the session's threads, and if @report, gives the sink the time since the last report. */
int accounts_update(struct worker *worker, struct session *session, bool report, struct error *err);

#endif
