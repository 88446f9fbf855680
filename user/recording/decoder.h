/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the records of a recording's chunks into a profile's entries and a sink's calls. */
#ifndef RECORDING_DECODER_H
#define RECORDING_DECODER_H

#include "recording/format.h"
#include "symbols/names.h"

/* What an id of the file became. */
struct decoded {
	uint32_t id; /* in the profile; for a frame, where its ids start in @frame_ids */
	uint32_t count; /* a frame: how many ids it has; a stack: its depth */
};

struct decoded_table {
	struct decoded *entries; /* entries[0] is id 1 */
	uint32_t len, room;
};

/* Set the first three and zero the rest. */
struct recording_decoder {
	struct profile *profile;
	struct names *names;
	struct sink *sink;

	const char *fault; /* what is wrong with the records, after -EBADMSG */
	bool ended;
	struct decoded_table tables[RECORD_TABLES];
	GArray *frame_ids;
	struct sample last;
	uint64_t last_step;
};

/* Fails with the sink's error, or with -EBADMSG and d->fault, which the caller words. */
int recording_decode(struct recording_decoder *d, const void *records, size_t len,
		     struct error *err);
void recording_decoder_release(struct recording_decoder *d);

#endif
