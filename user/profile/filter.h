/* SPDX-License-Identifier: GPL-2.0 */
/* A sink that passes on only the samples that the user asked for. */
#ifndef PROFILE_FILTER_H
#define PROFILE_FILTER_H

#include "profile/profile.h"

struct moment {
	uint64_t ns;
	bool given;
	bool relative; /* to the first sample */
};

/* A zeroed filter passes all. */
struct filter {
	struct sink sink;
	GPtrArray *vms; /* names, or pids in decimal */
	GPtrArray *comms, *events;
	GArray *vcpus; /* unsigned int */
	struct moment start, end; /* both included */

	uint64_t passed, refused;
	struct moment from, to; /* the range, once the first sample has fixed it */
	const struct profile *profile;
	struct sink *next;
	GByteArray *task_verdicts, *event_verdicts;
};

/* Returns the sink to feed: @next itself if the filter passes all. Call it for each source. */
struct sink *filter_attach(struct filter *filter, const struct profile *profile, struct sink *next);
void filter_release(struct filter *filter);

#endif
