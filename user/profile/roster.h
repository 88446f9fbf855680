/* SPDX-License-Identifier: GPL-2.0 */
/* The names of a tally's VMs, chosen so that no two are alike. */
#ifndef PROFILE_ROSTER_H
#define PROFILE_ROSTER_H

#include "profile/tally.h"

struct roster {
	const struct profile *profile;
	GPtrArray *names; /* by id; NULL for a VM that the tally has nothing of */
	bool several; /* more than one VM has samples */
};

void roster_build(struct roster *roster, const struct tally *tally);
void roster_release(struct roster *roster);

static inline const char *roster_vm(const struct roster *roster, uint32_t vm)
{
	return roster->names->pdata[vm];
}

/* The task's name, or its VM's where that is unknown. The caller frees it. */
char *roster_process(const struct roster *roster, uint32_t task);

#endif
