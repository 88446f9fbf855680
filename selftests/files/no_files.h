/* SPDX-License-Identifier: GPL-2.0 */
/* A host that has no file or disk to give. */
#ifndef SELFTESTS_NO_FILES_H
#define SELFTESTS_NO_FILES_H

#include <errno.h>

#include "files/opener.h"

static inline int open_nothing(struct opener *opener, const struct open_request *request,
			       struct open_reply *reply)
{
	return -ERANGE;
}

static inline struct opener *no_files(void)
{
	static struct opener opener = { open_nothing };

	return &opener;
}

#endif
