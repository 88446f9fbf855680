// SPDX-License-Identifier: GPL-2.0
#include "profile/fields.h"

#include <glib.h>

/* In the order of their bits. */
static const char *const names[] = {
	"machine_pid", "vcpu",	 "comm",  "pid",   "tid",	 "cpu", "misc",
	"time",	       "period", "event", "flags", "callindent", "ip",	"sym",
	"symoff",      "dso",	 "addr",  "insn",  "insnlen",	 "end", NULL,
};

const char *field_name(enum script_field field)
{
	return names[__builtin_ctz(field)];
}

static uint32_t field_called(const char *name)
{
	for (unsigned int i = 0; names[i]; i++)
		if (!strcmp(names[i], name))
			return 1U << i;
	return 0;
}

int fields_parse(struct field_choice *choice, const char *list, struct error *err)
{
	g_autofree char *known = g_strjoinv(",", (char **)names);
	g_auto(GStrv) words = g_strsplit(list, ",", 0);

	for (char **word = words; *word; word++) {
		bool has_sign = **word == '+' || **word == '-';
		uint32_t field = field_called(*word + has_sign);

		if (!field)
			return fail(err, EINVAL, "'%s' is none of %s", *word + has_sign, known);
		choice->exact |= !has_sign;
		choice->set = **word == '-' ? choice->set & ~field : choice->set | field;
		choice->cleared =
			**word == '-' ? choice->cleared | field : choice->cleared & ~field;
	}
	return *words ? 0 : fail(err, EINVAL, "name some of %s", known);
}
