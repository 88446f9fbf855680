/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a decoder needs to know of one guest, found by looking at it again and again: its vCPUs,
 * and which process has which page tables and mappings. A change counts from the last look that did
 * not show it. Where that could give a process another's code, it counts as unknown meanwhile.
 */
#ifndef COLLECT_PT_SIDEBAND_H
#define COLLECT_PT_SIDEBAND_H

#include "collect/pt_code.h"
#include "perfdata/writer.h"

struct pt_sideband {
	struct collected_vm *vm;
	struct perf_writer writer;
	const struct perf_event *event;
	FILE *file;
	struct pt_programs programs;
	struct pt_kernel kernel;

	uint64_t looked_at; /* the host's TSC */
	uint64_t looked_ns, regions_at; /* as samples have it */
	uint32_t looks, boots;
	bool has_pti;
	GHashTable *processes, *tables, *vcpus;
};

int pt_sideband_open(struct pt_sideband *side, struct collected_vm *vm,
		     struct collect_client *client, int list_fd, uint32_t *last_number,
		     struct error *err);
void pt_sideband_look(struct pt_sideband *side);
/* Catches a process that may be gone by the next look. */
void pt_sideband_sample(struct pt_sideband *side, const struct guestcc_sample *raw);
/* Takes a last look, writes all, and releases @side. */
int pt_sideband_close(struct pt_sideband *side, struct error *err);

#endif
