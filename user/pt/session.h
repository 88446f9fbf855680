/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A perf.data as a whole: its samples, its trace, and the recordings of its guests.
 *
 *   session.c   reads the sideband, then gives samples and decoded flow in the order of time
 *   guests.c    ties each guest's recording to the host's clock and threads
 */
#ifndef PT_SESSION_H
#define PT_SESSION_H

#include "perfdata/guest.h"
#include "pt/correlate.h"
#include "pt/decoder.h"
#include "pt/itrace.h"

/* Starts zeroed. The first three are the user's options. */
struct perf_session {
	struct itrace itrace;
	GPtrArray *guests; /* struct guest_data; may be NULL */
	struct known_offsets offsets;

	struct perf_file file;
	const struct notices *notices;
	struct perf_machines machines;
	struct perf_images images;
	struct places places;
	struct pool pool;
	bool has_trace, has_bad_packet;
	struct trace trace;
	uint64_t first_time,
		last_time; /* of the host's records and trace, if they have been read ahead */
};

/* After the caller has opened @session->file. It keeps the pointers. */
int perf_session_prepare(struct perf_session *session, struct names *names,
			 const struct notices *notices, struct error *err);
void perf_session_release(struct perf_session *session);

struct session_consumer {
	void *ctx;
	enum flow_detail detail;
	bool weigh_ticks;
	bool is_phase_free; /* a period in instructions may start anew here and there */
	/* A sample or a PERF_RECORD_LOST. @place lasts for the call only. */
	int (*sample)(void *ctx, const struct perf_record *record, const struct place *place,
		      struct error *err);
	flow_consumer flow;
};

/* After -EBADMSG the consumer has had all that came before the damage. */
int perf_session_run(struct perf_session *session, const struct session_consumer *consumer,
		     struct error *err);

/* One entry of a sample's call chain. */
struct chain_entry {
	uint64_t addr;
	bool is_kernel,
		in_guest; /* by the last mark; an injected sample's marks are the guest's own */
};

/* Moves @chain on. @entry starts as the sample's own mode. */
bool perf_session_next_in_chain(struct cursor *chain, struct chain_entry *entry);
/* The other side of @place: the host's thread for a guest's place, and the reverse. */
struct place perf_session_other_side(struct perf_session *session, const struct perf_record *record,
				     const struct place *place);

/* Says once which file's code an EVENT_ERROR missed. Returns whether the user wants to see it. */
bool perf_session_note_error(struct perf_session *session, const struct flow_event *event);

/* From guests.c, for session.c. */
const struct tsc_map *guests_guess_clock(void *session, const struct trace_queue *queue,
					 uint64_t guest_tsc);
int guests_attach(struct perf_session *session, struct error *err);

#endif
