/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FILES_DEBUGINFOD_H
#define FILES_DEBUGINFOD_H

#include "base/buildid.h"

/*
 * Downloads a program or its debug file into debuginfod's cache, giving up after @timeout_s if that
 * is not 0. Returns a descriptor or -errno.
 */
int debuginfod_open(const struct build_id *id, bool debug, int timeout_s);

#endif
