// SPDX-License-Identifier: GPL-2.0
/* symbols PID: prints every kernel symbol that the collector reads from a guest, as kallsyms does. */
#include <inttypes.h>
#include <stdio.h>

#include "collect/collect.h"

static bool learnt;

static void print_symbol(void *ctx, uint64_t addr, char type, const char *name, const char *module)
{
	printf(module ? "%" PRIx64 " %c %s [%s]\n" : "%" PRIx64 " %c %s\n", addr, type, name,
	       module);
}

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	return 0;
}

static void note_learnt(struct collect_client *client, struct collected_vm *vm)
{
	learnt = true;
}

static int progress(struct collect_client *client, const struct collect_totals *totals,
		    struct error *err)
{
	return learnt;
}

int main(int argc, char **argv)
{
	unsigned int pid = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	g_autoptr(GArray) pids =
		g_array_append_vals(g_array_new(false, false, sizeof(pid)), &pid, 1);
	struct collect_client client = {
		.start = start,
		.sink = &(struct sink){},
		.progress = progress,
		.learnt = note_learnt,
		.symbols = &(struct symbol_sink){ print_symbol },
	};
	struct error err;

	if (!collect(&(struct collect_options){ COLLECT_DEFAULTS, .pids = pids,
						.duration_ns = 60000000000 },
		     &client, &err))
		return 0;
	fprintf(stderr, "%s\n", err.text);
	return 1;
}
