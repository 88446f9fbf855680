/* SPDX-License-Identifier: GPL-2.0 */
/* "record --pt": perf records the trace while the collector records the guests' sideband. */
#ifndef CLI_RECORD_PT_H
#define CLI_RECORD_PT_H

#include "collect/collect.h"

/* Makes the directory @path. */
int record_pt(struct collect_options *options, const char *path, struct error *err);

#endif
