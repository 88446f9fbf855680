/* SPDX-License-Identifier: GPL-2.0 */
/* The sink that prints each sample with its stack, laid out as perf script does. */
#ifndef EXPORT_SCRIPT_H
#define EXPORT_SCRIPT_H

#include <stdio.h>

#include "profile/fields.h"
#include "profile/profile.h"

struct script {
	struct sink sink;
	const struct profile *profile;
	const struct notices *notices;
	FILE *out;
	struct field_choice choice;
	uint32_t fields;
	GString *text; /* not yet written */
	GPtrArray *frames, *comms, *events; /* by id: the GString that stands for each, or NULL */
};

void script_start(struct script *script, const struct profile *profile,
		  const struct field_choice *choice, FILE *out, const struct notices *notices);
/* Writes what is left. */
void script_release(struct script *script);

#endif
