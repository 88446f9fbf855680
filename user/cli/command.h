/* SPDX-License-Identifier: GPL-2.0 */
/* A command is one file here that ends with COMMAND(). main.c finds it through the linker. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/error.h"

#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *summary; /* a few words, for the list of commands */
	const char *usage; /* what follows "guestcc NAME" */
	const char *examples; /* lines, each ended by a newline */
	/*
	 * argv[0] is the command's name. Returns 0, -errno with @err worded, or a positive exit
	 * status when the user has already been told why.
	 */
	int (*run)(const struct command *cmd, int argc, char **argv, struct error *err);
};

#define COMMAND(id, ...)                                                         \
	static const struct command command_##id = { .name = #id, __VA_ARGS__ }; \
	static const struct command *const command_entry_##id                    \
		__attribute__((used, section("guestcc_commands"))) = &command_##id

/* Prints each line on standard error after "guestcc: ", made safe for a terminal. */
extern const struct notices stderr_notices;

/* Prints one line and exits with EXIT_USAGE. @cmd may be NULL. */
__attribute__((noreturn, format(printf, 2, 3))) void usage_error(const struct command *cmd,
								 const char *fmt, ...);

#endif
