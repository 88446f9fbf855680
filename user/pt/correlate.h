/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A PSB+ inside a guest carries the guest's TSC. The crystal clock runs on regardless, so the
 * host's TSC there follows from any PSB+ in the host before or after it. This gives each entry of
 * the index its host time, and each VMCS a map from the one TSC to the other.
 */
#ifndef PT_CORRELATE_H
#define PT_CORRELATE_H

#include "pt/trace.h"

/* What the user or the sideband knows. Zeroed means nothing. */
struct known_offsets {
	GArray *by_vmcs; /* struct known_offset */
	bool has_default, dry_run;
	uint64_t default_offset;
	/* The last resort, for a trace that never leaves the guest. May be NULL, and return it. */
	const struct tsc_map *(*guess)(void *ctx, const struct trace_queue *queue,
				       uint64_t guest_tsc);
	void *ctx;
};

struct known_offset {
	uint64_t vmcs, offset;
};

/* The argument of --vm-time-correlation: "[dry-run] [OFFSET[:VMCS[,VMCS]...]]...". */
int known_offsets_parse(struct known_offsets *known, const char *text, struct error *err);
void known_offsets_release(struct known_offsets *known);

/* Sets @unplaced to the number of PSBs whose host time stays unknown. */
int trace_correlate(struct trace *trace, const struct known_offsets *known, uint64_t *unplaced,
		    struct error *err);

#endif
