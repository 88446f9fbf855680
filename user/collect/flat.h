/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The live source for a host without the module: plain perf events, which give one address for a
 * sample. It reads nothing of a guest's memory, so it has no worker, and names come only from the
 * user's files.
 */
#ifndef COLLECT_FLAT_H
#define COLLECT_FLAT_H

#include "collect/collect.h"

/*
 * As collect(), for running VMs only. @client needs start, progress, finish and stop, and its sink
 * every callback.
 */
int collect_flat(const struct collect_options *options, struct collect_client *client,
		 struct error *err);

#endif
