/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COLLECT_EVENT_H
#define COLLECT_EVENT_H

#include <stdint.h>

#include "base/error.h"

/* Gives perf_event_attr's type and config for one of perf's names, or for a raw rNNN. */
int event_parse(const char *name, uint32_t *type, uint64_t *config, struct error *err);

#endif
