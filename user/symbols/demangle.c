// SPDX-License-Identifier: GPL-2.0
#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

struct output {
	char *buf;
	size_t len;
	jmp_buf full;
};

/* Back references let a short name expand without bound, and libiberty cannot be told to stop. */
static void output_append(const char *text, size_t len, void *ctx)
{
	struct output *out = ctx;

	if (!len) /* and then @text may be NULL */
		return;
	if (len >= DEMANGLED_MAX - out->len)
		longjmp(out->full, 1);
	memcpy(out->buf + out->len, text, len);
	out->len += len;
	out->buf[out->len] = '\0';
}

static bool demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, char *buf)
{
	struct output out = { .buf = buf };

	if (setjmp(out.full))
		return false;
	return demangler(name, DMGL_NO_OPTS, output_append, &out) && out.len;
}

const char *demangle(const char *name, char buf[DEMANGLED_MAX])
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	/* Rust first: its older names are also valid C++ names, with a hash at the end. */
	if (demangle_with(rust_demangle_callback, name, buf) ||
	    demangle_with(cplus_demangle_v3_callback, name, buf))
		return buf;
	return name;
}
