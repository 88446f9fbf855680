/* SPDX-License-Identifier: GPL-2.0 */
/* A file that appears whole or not at all, so that a failure leaves an earlier one as it was. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct output {
	FILE *stream;
	const char *path; /* NULL for standard output */
	char *draft; /* the temporary name; NULL for a pipe or a device, which are written directly */
};

/* Fails if @path is the file @input. */
int output_check(const char *path, const char *input, struct error *err);
/* NULL and "-" are standard output. The file is no more open to others than one that it replaces. */
int output_open(struct output *out, const char *path, int mode, struct error *err);
int output_commit(struct output *out, struct error *err);
/* Removes a draft that was not committed. */
void output_release(struct output *out);

#endif
