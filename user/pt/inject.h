/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a session as one perf.data that stock perf reads: on one clock, with its guests inside. */
#ifndef PT_INJECT_H
#define PT_INJECT_H

#include <stdio.h>

#include "pt/session.h"

/* @out must be able to seek. @name is for messages. */
int inject_write(struct perf_session *session, FILE *out, const char *name, struct error *err);

/* Tells the session's notices each VMCS's offset. */
void inject_report_offsets(const struct perf_session *session);

#endif
