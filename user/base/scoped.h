/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_SCOPED_H
#define BASE_SCOPED_H

#include <unistd.h>

/* A "struct type" that type_release() frees at the end of the scope. Zeroed means empty. */
#define SCOPED(type) __attribute__((cleanup(type##_release))) struct type

static inline void fd_release(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

/* A descriptor, or a negative number, that is closed at the end of the scope. */
#define SCOPED_FD __attribute__((cleanup(fd_release))) int

#endif
