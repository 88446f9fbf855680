/* SPDX-License-Identifier: GPL-2.0 */
/* read() and write() that go on after a signal or a short count. Both fail with -1 and errno. */
#ifndef BASE_IO_H
#define BASE_IO_H

#include <errno.h>
#include <unistd.h>

/* Returns less than @len only at the end of the file. */
static inline ssize_t read_full(int fd, void *buf, size_t len)
{
	size_t done = 0;

	while (done < len) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, (char *)buf + done, len - done));

		if (got <= 0)
			return got ? -1 : (ssize_t)done;
		done += got;
	}
	return done;
}

static inline int write_full(int fd, const void *buf, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)buf + done, len - done));

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

#endif
