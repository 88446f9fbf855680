/* SPDX-License-Identifier: GPL-2.0 */
/* The sink that writes a recording. Once started it makes no system call but write(). */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include "profile/profile.h"
#include "recording/format.h"

/* A zeroed one is safe to release. */
struct recording_writer {
	struct sink sink;
	uint64_t samples, bytes; /* so far */

	const struct profile *profile;
	const char *name;
	int fd;
	int error; /* the errno of the write that failed; nothing is written after it */
	uint32_t written[RECORD_TABLES]; /* the highest id of each table that the file has */
	struct sample last;
	uint64_t last_step;
	int64_t flushed_at;
	uint8_t *records, *next, *packed;
	struct ZSTD_CCtx_s *zstd;
};

/*
 * Returns a descriptor for a new file of mode 0600, after renaming an earlier one to PATH.old.
 * "-" is standard output; a pipe or a device is opened as it is.
 */
int recording_create(const char *path, struct error *err);

/* Writes the header. @name is for messages. The caller keeps @fd and closes it. */
int recording_writer_start(struct recording_writer *w, const struct profile *profile, int fd,
			   const char *name, struct error *err);
/* Writes what is left, and the mark of a recording that is whole. */
int recording_writer_finish(struct recording_writer *w, struct error *err);
void recording_writer_release(struct recording_writer *w);

#endif
