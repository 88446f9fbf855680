/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>

/* Whoever finds a fault words it: one line, with the cause and what to try next. */
struct error {
	char text[512];
};

__attribute__((format(printf, 2, 3))) void error_set(struct error *err, const char *fmt, ...);

/* Words the fault and yields -@code. A macro, so that analysers see that it is never zero. */
#define fail(err, code, ...) (error_set(err, __VA_ARGS__), -(code))

/* As fail(), after a call that set errno: appends ": " and errno's text, and returns -errno. */
__attribute__((format(printf, 2, 3))) int fail_errno(struct error *err, const char *fmt, ...);

/* Where code below user/cli/ sends a line that the user should see though the work goes on. */
struct notices {
	void (*say)(void *ctx, const char *line);
	void *ctx;
};

/* Does nothing if @to is NULL or zeroed. */
__attribute__((format(printf, 2, 3))) void notice(const struct notices *to, const char *fmt, ...);

#endif
