/* SPDX-License-Identifier: GPL-2.0 */
/* "perf script" for a session: picks the events, has them formatted on all cores, and writes. */
#ifndef PT_SCRIPT_H
#define PT_SCRIPT_H

#include "profile/fields.h"
#include "profile/filter.h"
#include "pt/session.h"

struct script_options {
	struct field_choice fields;
	bool call_trace;
	bool packets; /* list the trace's packets instead */
	struct filter *filter;
	int fd;
};

int perf_session_script(struct perf_session *session, const struct script_options *options,
			struct error *err);

#endif
