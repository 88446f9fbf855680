// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LONG_KEY 256 /* getopt_long() returns this plus the option's place in the table */

int opt_set_flag(const struct opt *opt, const char *arg, struct error *err)
{
	*(bool *)opt->into = true;
	return 0;
}

int opt_set_string(const struct opt *opt, const char *arg, struct error *err)
{
	*(const char **)opt->into = arg;
	return *arg ? 0 : fail(err, EINVAL, "%s is empty", opt->value);
}

static int parse_uint(const struct opt *opt, const char *arg, unsigned int *out, struct error *err)
{
	guint64 value;

	if (!g_ascii_string_to_unsigned(arg, 10, opt->min, opt->max, &value, NULL))
		return fail(err, EINVAL, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64,
			    arg, opt->min, opt->max);
	*out = value;
	return 0;
}

int opt_set_uint(const struct opt *opt, const char *arg, struct error *err)
{
	return parse_uint(opt, arg, opt->into, err);
}

bool parse_seconds(const char *text, uint64_t *ns)
{
	static const char digits[] = "0123456789";
	size_t whole = strspn(text, digits);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t places = strspn(fraction, digits);

	if (!(whole + places) || whole > 10 || places > 9 || fraction[places])
		return false;
	*ns = strtoull(text, NULL, 10);
	for (size_t i = 0; i < 9; i++)
		*ns = *ns * 10 + (i < places ? fraction[i] - '0' : 0);
	return true;
}

int opt_set_seconds(const struct opt *opt, const char *arg, struct error *err)
{
	if (!parse_seconds(arg, opt->into) || !*(uint64_t *)opt->into)
		return fail(err, EINVAL, "'%s' is not a number of seconds, such as 10 or 0.5", arg);
	return 0;
}

int opt_add_string(const struct opt *opt, const char *arg, struct error *err)
{
	GPtrArray **list = opt->into;

	if (!*arg)
		return fail(err, EINVAL, "%s is empty", opt->value);
	if (!*list)
		*list = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(*list, g_strdup(arg));
	return 0;
}

static int add_uint(const struct opt *opt, const char *arg, struct error *err)
{
	GArray **list = opt->into;
	unsigned int value = 0;
	int ret = parse_uint(opt, arg, &value, err);

	if (!*list)
		*list = g_array_new(false, false, sizeof(value));
	g_array_append_val(*list, value);
	return ret;
}

static int add_each(const struct opt *opt, const char *arg,
		    int (*add)(const struct opt *, const char *, struct error *), struct error *err)
{
	g_auto(GStrv) words = g_strsplit(arg, ",", 0);
	int ret = *words ? 0 : add(opt, arg, err);

	for (char **word = words; !ret && *word; word++)
		ret = add(opt, *word, err);
	return ret;
}

int opt_add_words(const struct opt *opt, const char *arg, struct error *err)
{
	return add_each(opt, arg, opt_add_string, err);
}

int opt_add_uints(const struct opt *opt, const char *arg, struct error *err)
{
	return add_each(opt, arg, add_uint, err);
}

static void print_option(const struct opt *opt)
{
	int width = opt->letter ? printf("  -%c, ", opt->letter) : printf("      ");

	width += printf("--%s", opt->name);
	if (opt->value)
		width += printf(opt->optional ? "[=%s]" : " %s", opt->value);
	printf("%*s%s\n", MAX(2, 34 - width), "", opt->help);
}

static void print_help(const struct command *cmd, const struct opt *opts)
{
	g_auto(GStrv) examples = g_strsplit(cmd->examples, "\n", 0);

	printf("Usage: guestcc %s %s\n\n%c%s.\n", cmd->name, cmd->usage,
	       g_ascii_toupper(*cmd->summary), cmd->summary + 1);
	if (opts->name)
		puts("\nOptions:");
	for (const struct opt *opt = opts; opt->help; opt++)
		if (opt->name)
			print_option(opt);
		else
			printf("\n%s:\n", opt->help);
	puts("\nExamples:");
	for (char **line = examples; *line && **line; line++)
		printf("  %s\n", *line);
}

static void describe_for_getopt(const struct opt *opts, GString *letters, GArray *names)
{
	struct option help = { "help", no_argument, NULL, 'h' };

	g_array_append_val(names, help);
	for (const struct opt *opt = opts; opt->help; opt++) {
		int colons = !!opt->value + opt->optional;
		struct option name = { opt->name, colons, NULL, LONG_KEY + (opt - opts) };

		if (opt->name)
			g_array_append_val(names, name);
		if (opt->letter)
			g_string_append_printf(letters, "%c%.*s", opt->letter, colons, "::");
	}
}

static const struct opt *option_of(const struct opt *opts, int key)
{
	if (key >= LONG_KEY)
		return &opts[key - LONG_KEY];
	for (; key && opts->help; opts++)
		if (opts->letter == key)
			return opts;
	return NULL;
}

static void refuse(const struct command *cmd, const struct opt *opts, const char *word)
{
	const struct opt *opt = option_of(opts, optopt);

	if (opt && opt->value)
		usage_error(cmd, "--%s needs %s", opt->name, opt->value);
	if (opt)
		usage_error(cmd, "--%s takes no value", opt->name);
	if (optopt)
		usage_error(cmd, "-%c is not an option", optopt);
	usage_error(cmd, "%s is not an option", word);
}

int options_parse(const struct command *cmd, const struct opt *opts, int argc, char **argv)
{
	g_autoptr(GArray) names = g_array_new(true, true, sizeof(struct option));
	g_autoptr(GString) letters = g_string_new(":h");
	struct error err;
	int key;

	describe_for_getopt(opts, letters, names);
	while ((key = getopt_long(argc, argv, letters->str, (void *)names->data, NULL)) != -1) {
		const struct opt *opt = option_of(opts, key);

		if (key == 'h') {
			print_help(cmd, opts);
			exit(EXIT_SUCCESS);
		}
		if (!opt)
			refuse(cmd, opts, argv[optind - 1]);
		else if (opt->set(opt, optarg, &err))
			usage_error(cmd, "--%s: %s", opt->name, err.text);
	}
	return optind;
}

void options_parse_all(const struct command *cmd, const struct opt *opts, int argc, char **argv)
{
	int operand = options_parse(cmd, opts, argc, argv);

	if (operand < argc)
		usage_error(cmd, "unexpected argument '%s'", argv[operand]);
}
