/* SPDX-License-Identifier: GPL-2.0 */
/* Copies a queue's bytes with the host's TSC in place of each guest's. */
#ifndef PT_RETIME_H
#define PT_RETIME_H

#include "pt/scan.h"

/* Zeroed, but for the first two, means at the start. */
struct retimer {
	const struct trace *trace;
	const struct trace_queue *queue;
	struct scan scan;
	unsigned int next_chunk;
	bool skips; /* from PSB to PSB, in this chunk */
	uint64_t patch_pos, patch_tsc; /* the next TSC to replace, if @patch_pos is not 0 */
};

/* As trace_read(). Each call's range starts at or after the end of the last. */
bool retimer_read(struct retimer *retimer, uint64_t from, uint64_t to, GByteArray *bytes);
void retimer_release(struct retimer *retimer);

#endif
