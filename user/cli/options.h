/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A command lists its options in one table, which gives both the parser and --help:
 *
 *	const struct opt opts[] = {
 *		OPT_STRING('o', "output", &path, "FILE", "write to FILE"),
 *		OPTS_NAMES(&name_options),
 *		{},
 *	};
 *
 *	options_parse_all(cmd, opts, argc, argv);
 */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/command.h"

struct opt {
	char letter; /* or 0 */
	const char *name; /* NULL in a heading */
	/* Stores @arg, or fails with what was expected. The caller adds the option's name. */
	int (*set)(const struct opt *opt, const char *arg, struct error *err);
	void *into;
	const char *value; /* what --help calls the argument; NULL if there is none */
	const char *help; /* NULL ends the table */
	bool optional; /* the argument follows "=", or else @arg is NULL */
	uint64_t min, max;
};

int opt_set_flag(const struct opt *opt, const char *arg, struct error *err);
int opt_set_string(const struct opt *opt, const char *arg, struct error *err);
int opt_set_uint(const struct opt *opt, const char *arg, struct error *err);
int opt_set_seconds(const struct opt *opt, const char *arg, struct error *err);
int opt_add_string(const struct opt *opt, const char *arg, struct error *err);
int opt_add_words(const struct opt *opt, const char *arg, struct error *err);
int opt_add_uints(const struct opt *opt, const char *arg, struct error *err);

/* clang-format off */
#define OPT_AS(type, into) (1 ? (into) : (type *)NULL) /* has the compiler check @into */
#define OPT_HEADING(text) { .help = (text) }
#define OPT_CALL(letter, name, set, into, value, help) { letter, name, set, into, value, help }
#define OPT_CALL_OPTIONAL(letter, name, set, into, value, help) \
	{ letter, name, set, into, value, help, .optional = true }
#define OPT_FLAG(letter, name, into, help) \
	OPT_CALL(letter, name, opt_set_flag, OPT_AS(bool, into), NULL, help)
#define OPT_STRING(letter, name, into, value, help) \
	OPT_CALL(letter, name, opt_set_string, OPT_AS(const char *, into), value, help)
#define OPT_UINT(letter, name, into, low, high, value, help) \
	{ letter, name, opt_set_uint, OPT_AS(unsigned int, into), value, help, false, low, high }
/* A positive number of seconds, such as 2 or 0.25, stored as nanoseconds. */
#define OPT_SECONDS(letter, name, into, help) \
	OPT_CALL(letter, name, opt_set_seconds, OPT_AS(uint64_t, into), "SECONDS", help)

/* These may be repeated. Each makes its array on first use, and the command frees it. */
#define OPT_STRINGS(letter, name, into, value, help) \
	OPT_CALL(letter, name, opt_add_string, OPT_AS(GPtrArray *, into), value, help)
/* Split at commas. */
#define OPT_WORDS(letter, name, into, value, help) \
	OPT_CALL(letter, name, opt_add_words, OPT_AS(GPtrArray *, into), value, help)
/* Split at commas, into an array of unsigned int. */
#define OPT_UINTS(letter, name, into, low, high, value, help) \
	{ letter, name, opt_add_uints, OPT_AS(GArray *, into), value, help, false, low, high }

/* Fills a struct name_options. */
#define OPTS_NAMES(o) \
	OPT_HEADING("Names"), \
	OPT_STRINGS(0, "elf", &(o)->elfs, "FILE[@BASE]", "a guest's program, library or kernel"), \
	OPT_STRING(0, "guestkallsyms", &(o)->kallsyms, "FILE", "a copy of its /proc/kallsyms"), \
	OPT_STRING(0, "guestvmlinux", &(o)->vmlinux, "FILE[@BASE]", "its kernel, uncompressed"), \
	OPT_STRING(0, "guestmodules", &(o)->modules, "FILE", "a copy of its /proc/modules"), \
	OPT_STRING(0, "guestmount", &(o)->guestmount, "DIR", "its files, under DIR/VMM-PID"), \
	OPT_FLAG(0, "guest-code", &(o)->guest_code, "the guest runs the VMM's own code"), \
	OPT_STRING(0, "symfs", &(o)->symfs, "DIR", "look for programs under DIR"), \
	OPT_FLAG(0, "debuginfod", &(o)->debuginfod, "ask the servers in DEBUGINFOD_URLS")
/* clang-format on */

/*
 * Returns the index in @argv of the first operand; options and operands may be mixed until "--".
 * Exits after --help or a usage error.
 */
int options_parse(const struct command *cmd, const struct opt *opts, int argc, char **argv);
/* For a command that takes no operands. */
void options_parse_all(const struct command *cmd, const struct opt *opts, int argc, char **argv);

/* Reads "SECONDS[.FRACTION]" exactly, which a double could not do for a clock's readings. */
bool parse_seconds(const char *text, uint64_t *ns);

#endif
