/* SPDX-License-Identifier: GPL-2.0 */
/* The source that reads a recording, from a file or a pipe. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "recording/format.h"
#include "symbols/names.h"

/* Whether a file that starts with these @len bytes, at most the magic's size, is a recording. */
static inline bool recording_has_magic(const void *head, size_t len)
{
	return !memcmp(head, RECORDING_MAGIC, len);
}

/*
 * Reads on from the end of the magic. A recording that was cut short ends with a note and is no
 * error. A damaged one gives all that came before the damage, then -EBADMSG.
 */
int recording_read(int fd, const char *name, struct profile *profile, struct names *names,
		   struct sink *sink, struct error *err);

#endif
