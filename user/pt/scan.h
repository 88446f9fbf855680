/* SPDX-License-Identifier: GPL-2.0 */
/* A stretch of a queue as packets, with the host's time and the VM state, but without the code. */
#ifndef PT_SCAN_H
#define PT_SCAN_H

#include "pt/timing.h"
#include "pt/trace.h"

/* Zeroed means closed. */
struct scan {
	struct lexer lexer;
	struct timing timing;
	const struct trace *trace;
	const struct trace_queue *queue;
	GByteArray *bytes;
	uint64_t base; /* the position of the first byte */

	/* As the last packets left them. */
	const struct trace_sync *sync; /* while inside a PSB+ */
	uint64_t cr3, vmcs;
	bool in_guest;
	bool tsc_is_guests; /* the TSC packet was a guest's, and the TMA has to supply the time */
};

/* @from is the position of a PSB. An open scan may be opened again. */
bool scan_open(struct scan *scan, const struct trace *trace, const struct trace_queue *queue,
	       uint64_t from, uint64_t to);
void scan_release(struct scan *scan);

/* Takes in a packet that the lexer has just read. Returns whether it told the time. */
bool scan_follow(struct scan *scan, const struct packet *packet);
/* Reads and follows up to the next packet that is not a branch or a CYC. */
void scan_next(struct scan *scan, struct packet *packet);

/* The same through all of a queue, starting with a closed scan and chunk 0. False at the end. */
bool scan_next_in_queue(struct scan *scan, const struct trace *trace,
			const struct trace_queue *queue, unsigned int *next_chunk,
			struct packet *packet);

static inline uint64_t scan_pos(const struct scan *scan, const uint8_t *at)
{
	return scan->base + (at - scan->lexer.begin);
}

#endif
