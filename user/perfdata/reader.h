/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of a perf.data in the order of their times. Those without a time come as soon as
 * they are read. Memory follows the size of perf's rounds, not that of the file.
 */
#ifndef PERFDATA_READER_H
#define PERFDATA_READER_H

#include "perfdata/record.h"

struct perf_reader {
	struct perf_file *file;
	struct perf_source *sources;
	unsigned int source_count; /* those not yet at their end */
	GArray *held; /* struct held_record */
	GByteArray *bytes, *spare;
	unsigned int next, ready; /* @held is sorted and due from @next up to @ready */
	uint64_t latest, round_limit;
	bool has_rounds;
	int status;
	struct error fault; /* reported once all that came before it has been given */
};

void perf_reader_init(struct perf_reader *reader, struct perf_file *file);
/* Returns 1 with a record, which is valid until the next call, or 0 at the end. */
int perf_reader_next(struct perf_reader *reader, struct perf_record *record, struct error *err);
void perf_reader_release(struct perf_reader *reader);

#endif
