// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/version.h"
#include "profile/label.h"

extern const struct command *const __start_guestcc_commands[], *const __stop_guestcc_commands[];

static size_t command_count(void)
{
	return ((uintptr_t)__stop_guestcc_commands - (uintptr_t)__start_guestcc_commands) /
	       sizeof(struct command *);
}

static void say_on_stderr(void *ctx, const char *line)
{
	g_autofree char *safe = label_printable(line);

	fprintf(stderr, "guestcc: %s\n", safe);
}

const struct notices stderr_notices = { .say = say_on_stderr };

void usage_error(const struct command *cmd, const char *fmt, ...)
{
	struct error what;
	va_list args;

	va_start(args, fmt);
	vsnprintf(what.text, sizeof(what.text), fmt, args);
	va_end(args);
	notice(&stderr_notices, "%s; see 'guestcc %s%s--help'", what.text, cmd ? cmd->name : "",
	       cmd ? " " : "");
	exit(EXIT_USAGE);
}

static void print_overview(FILE *out)
{
	fputs("Usage: guestcc COMMAND [OPTIONS]\n\n"
	      "Shows, from a KVM host, which code burns the CPU inside a virtual machine.\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < command_count(); i++)
		fprintf(out, "  %-8s %s\n", __start_guestcc_commands[i]->name,
			__start_guestcc_commands[i]->summary);
	fputs("\nExamples:\n"
	      "  guestcc list                      find the VM\n"
	      "  guestcc record --vm web1 -d 10    sample it for ten seconds\n"
	      "  guestcc report                    see where its time goes\n"
	      "  guestcc export -o web1.html       draw a flame graph\n\n"
	      "'guestcc COMMAND --help' describes a command.\n",
	      out);
}

static const struct command *command_find(const char *name)
{
	for (size_t i = 0; i < command_count(); i++)
		if (!strcmp(__start_guestcc_commands[i]->name, name))
			return __start_guestcc_commands[i];
	usage_error(NULL, "'%s' is not a command", name);
}

static int dispatch(int argc, char **argv, struct error *err)
{
	const struct command *cmd;
	bool help =
		!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h");

	if (!strcmp(argv[0], "--version")) {
		puts("guestcc " GUESTCC_VERSION);
		return 0;
	}
	if (help && argc == 1) {
		print_overview(stdout);
		return 0;
	}
	cmd = command_find(argv[help]);
	if (help)
		return cmd->run(cmd, 2, (char *[]){ argv[1], "--help", NULL }, err);
	return cmd->run(cmd, argc, argv, err);
}

int main(int argc, char **argv)
{
	struct error err = {};
	int ret;

	if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	}
	signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
	ret = dispatch(argc - 1, argv + 1, &err);
	if ((fflush(stdout) || ferror(stdout)) && ret >= 0)
		ret = fail_errno(&err, "cannot write to standard output");
	if (ret >= 0)
		return ret;
	say_on_stderr(NULL, err.text);
	return EXIT_FAILURE;
}
