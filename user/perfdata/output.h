/* SPDX-License-Identifier: GPL-2.0 */
/* A perf.data that is built under another name, so that it appears whole or not at all. */
#ifndef PERFDATA_OUTPUT_H
#define PERFDATA_OUTPUT_H

#include <glib.h>
#include <stdbool.h>

#include "base/error.h"

/* Zeroed means closed. */
struct perf_output {
	char *path;
	char *dir; /* temporary, beside @path, and private */
	char *data; /* the file "data" in it, which the caller makes */
};

int perf_output_open(struct perf_output *output, const char *path, struct error *err);
/* Copies the plain files and folders under @from, if it exists, to @name in the directory. */
int perf_output_copy(struct perf_output *output, const char *from, const char *name,
		     struct error *err);
/* Moves the directory into place, or only the data if there is nothing else. */
int perf_output_commit(struct perf_output *output, struct error *err);
/* Removes whatever has not been committed. */
void perf_output_release(struct perf_output *output);

#endif
