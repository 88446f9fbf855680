// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct error *err, const char *fmt, ...)
{
	struct error worded; /* an argument may be err->text itself */
	int saved = errno;
	va_list args;

	va_start(args, fmt);
	vsnprintf(worded.text, sizeof(worded.text), fmt, args);
	va_end(args);
	*err = worded;
	errno = saved;
}

int fail_errno(struct error *err, const char *fmt, ...)
{
	int code = errno > 0 ? errno : EIO;
	struct error what;
	va_list args;

	va_start(args, fmt);
	vsnprintf(what.text, sizeof(what.text), fmt, args);
	va_end(args);
	return fail(err, code, "%s: %s", what.text, strerror(code));
}

void notice(const struct notices *to, const char *fmt, ...)
{
	struct error line;
	va_list args;

	if (!to || !to->say)
		return;
	va_start(args, fmt);
	vsnprintf(line.text, sizeof(line.text), fmt, args);
	va_end(args);
	to->say(to->ctx, line.text);
}
