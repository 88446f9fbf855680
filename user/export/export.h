/* SPDX-License-Identifier: GPL-2.0 */
/* The formats that other programs read. Each is written from a tally's chosen event. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include <stdio.h>

#include "profile/calltree.h"

struct export_job {
	struct tally *tally; /* its ticks may be sorted anew */
	const char *title; /* printable */
	FILE *out; /* the caller checks it for errors */
	uint64_t epoch_ns; /* the wall clock at the start, or 0 */
};

struct export_format {
	const char *name;
	const char *suffixes[3];
	int (*write)(const struct export_job *job, struct error *err);
	bool needs_ticks, needs_seek, is_binary;
	bool shows_calls; /* of an Intel PT trace, unless --itrace says otherwise */
};

/* Ends with a NULL name. */
extern const struct export_format export_formats[];

const struct export_format *export_format_called(const char *name);
const struct export_format *export_format_for_path(const char *path);

int export_folded(const struct export_job *job, struct error *err);
int export_svg(const struct export_job *job, struct error *err);
int export_html(const struct export_job *job, struct error *err);
int export_pprof(const struct export_job *job, struct error *err);
int export_firefox(const struct export_job *job, struct error *err);
int export_speedscope(const struct export_job *job, struct error *err);
int export_perfetto(const struct export_job *job, struct error *err);
int export_perf(const struct export_job *job, struct error *err);

/* These take a weighed tree. With @compare, lines have both sides and colours show the change. */
void folded_write(FILE *out, struct calltree *tree, bool compare);
void svg_write(FILE *out, struct calltree *tree, const char *title, enum unit unit, bool compare);

#endif
