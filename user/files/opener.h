/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How code that parses guest bytes, and so may open nothing itself, asks for a host file. Both
 * structures are plain bytes, so that a socket can carry them to files/host.h, which answers.
 */
#ifndef FILES_OPENER_H
#define FILES_OPENER_H

#include <limits.h>

#include "base/buildid.h"

enum open_kind {
	OPEN_DISK, /* the @index'th file or block device that the VMM of @vm has open */
	OPEN_GUESTMOUNT, /* @path, inside the @index'th root that --guestmount may hold */
	OPEN_SYMFS, /* @path, inside --symfs */
	OPEN_ELF, /* the @index'th --elf */
	OPEN_HOST, /* the @index'th place where the host keeps files by @build_id */
	OPEN_DEBUGINFOD, /* by @build_id: the program for @index 0, its debug file for 1 */
};

struct open_request {
	uint32_t kind; /* enum open_kind */
	uint32_t index;
	uint32_t vm;
	struct build_id build_id;
	char path[PATH_MAX];
};

struct open_reply {
	char name[PATH_MAX]; /* of a disk, as the VMM sees it */
};

struct opener {
	/*
	 * Returns a read-only descriptor, which the caller closes, or -errno. -ERANGE says that
	 * there is nothing of this kind at @request->index or after it.
	 */
	int (*open)(struct opener *opener, const struct open_request *request,
		    struct open_reply *reply);
};

#endif
