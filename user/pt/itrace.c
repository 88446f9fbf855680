// SPDX-License-Identifier: GPL-2.0
#include "pt/itrace.h"

#include <glib.h>

#define DEFAULT_PERIOD_NS 100000
#define DEFAULT_CHAIN 16
#define PERIOD_MAX (1ULL << 42) /* over an hour */

static bool take_number(const char **text, uint64_t *value)
{
	*text += strspn(*text, " ,");
	if (!g_ascii_isdigit(**text))
		return false;
	*value = g_ascii_strtoull(*text, (char **)text, 10);
	*text += strspn(*text, " ,");
	return true;
}

static int parse_period(struct itrace *itrace, const char **text, struct error *err)
{
	static const struct {
		const char *suffix;
		enum period_unit unit;
		uint64_t factor;
	} units[] = {
		{ "i", PERIOD_INSTRUCTIONS, 1 },       { "t", PERIOD_TICKS, 1 },
		{ "ms", PERIOD_NANOSECONDS, 1000000 }, { "us", PERIOD_NANOSECONDS, 1000 },
		{ "ns", PERIOD_NANOSECONDS, 1 },       { "", PERIOD_NANOSECONDS, 1 },
	};
	size_t i = 0;
	uint64_t count;

	itrace->instructions = true;
	itrace->period = DEFAULT_PERIOD_NS;
	itrace->unit = PERIOD_NANOSECONDS;
	if (!take_number(text, &count))
		return 0;
	while (!g_str_has_prefix(*text, units[i].suffix))
		i++;
	if ((!*units[i].suffix && **text) || count > PERIOD_MAX / units[i].factor)
		return fail(err, EINVAL, "expected a period such as i1000i, i500t, i10us or i1ms");
	*text += strlen(units[i].suffix);
	itrace->period = count ? count * units[i].factor : 1;
	itrace->unit = count ? units[i].unit : PERIOD_INSTRUCTIONS;
	return 0;
}

static int parse_chain(struct itrace *itrace, const char **text, struct error *err)
{
	uint64_t size = DEFAULT_CHAIN;

	take_number(text, &size);
	if (!size || size > ITRACE_CHAIN_MAX)
		return fail(err, EINVAL, "expected a call chain of 1 to %d entries after g",
			    ITRACE_CHAIN_MAX);
	itrace->chain = size;
	return 0;
}

static void parse_error_flags(struct itrace *itrace, const char **text)
{
	itrace->errors = true;
	for (; (*text)[0] == '-' && ((*text)[1] == 'o' || (*text)[1] == 'l'); *text += 2)
		*((*text)[1] == 'o' ? &itrace->hide_overflows : &itrace->hide_losses) = true;
}

static int parse_letter(struct itrace *itrace, const char **text, struct error *err)
{
	char letter = *(*text)++;

	switch (letter) {
	case 'i':
		return parse_period(itrace, text, err);
	case 'g':
		return parse_chain(itrace, text, err);
	case 'e':
		parse_error_flags(itrace, text);
		break;
	case 'q':
		itrace->quick++;
		break;
	default:
		if (!strchr("bcrxpZ ,", letter))
			return fail(err, EINVAL,
				    "expected some of the letters i b c r x p e g q Z");
	}
	itrace->branches |= letter == 'b' || letter == 'c' || letter == 'r';
	itrace->calls |= letter == 'c';
	itrace->returns |= letter == 'r';
	itrace->transactions |= letter == 'x';
	itrace->power |= letter == 'p';
	itrace->timeless |= letter == 'Z';
	return 0;
}

int itrace_parse(struct itrace *itrace, const char *text, struct error *err)
{
	int ret = 0;

	itrace->is_set = true;
	while (*text && !ret)
		ret = parse_letter(itrace, &text, err);
	return ret;
}
