/* SPDX-License-Identifier: GPL-2.0 */
/* Pieces of text formats that are written millions of times, and so avoid printf(). */
#ifndef EXPORT_TEXT_H
#define EXPORT_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* Writes backwards from @end, which has 20 bytes before it, and returns the first digit. */
static inline char *decimal_before(char *end, uint64_t value)
{
	do
		*--end = '0' + value % 10;
	while (value /= 10);
	return end;
}

/* Writes @before, unless it is 0, and the number. */
static inline void put_number(FILE *out, char before, uint64_t value)
{
	char buf[20], *end = buf + sizeof(buf);

	if (before)
		putc_unlocked(before, out);
	for (char *at = decimal_before(end, value); at < end; at++)
		putc_unlocked(*at, out);
}

/*
 * Writes @before, then @text and @suffix as one JSON string. They are labels, and so have no
 * control characters. The result is safe inside an HTML script element.
 */
static inline void put_json(FILE *out, const char *before, const char *text, const char *suffix)
{
	fputs_unlocked(before, out);
	putc_unlocked('"', out);
	for (; *text; text++)
		if (*text == '"' || *text == '\\' || *text == '<')
			fprintf(out, "\\u%04x", *text);
		else
			putc_unlocked(*text, out);
	fputs_unlocked(suffix, out);
	putc_unlocked('"', out);
}

#endif
