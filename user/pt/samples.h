/* SPDX-License-Identifier: GPL-2.0 */
/* A session as a source for the profile model. */
#ifndef PT_SAMPLES_H
#define PT_SAMPLES_H

#include "pt/session.h"

/*
 * Samples of the trace have whole stacks. They weigh instructions, or time if --itrace gives a
 * period in time. Without one, the period follows the trace's size. With calls and returns
 * instead of a period, there is a sample for each stack, from its start and for as long as it lasts.
 */
int samples_read(struct perf_session *session, struct profile *profile, struct sink *sink,
		 struct error *err);

/* Fills in all of @sample that @place knows. */
void samples_set_place(struct sample *sample, const struct perf_session *session,
		       struct profile *profile, const struct place *place);

#endif
