// SPDX-License-Identifier: GPL-2.0
/* The input is one chunk's records, for no mutation would get past a checksum, and also a file. */
#include <sys/mman.h>

#include "base/io.h"
#include "base/scoped.h"
#include "export/export.h"
#include "export/report.h"
#include "export/script.h"
#include "recording/decoder.h"
#include "recording/reader.h"

static void write_everything(struct tally *tally, FILE *out)
{
	g_autoptr(GArray) functions = NULL, groups = NULL;
	SCOPED(calltree) tree = {};
	struct error err;

	tally_choose_main(tally);
	for (const struct export_format *format = export_formats; format->name; format++)
		format->write(&(struct export_job){ tally, "title", out }, &err);
	calltree_weigh(&tree, tally, SIDE_NOW);
	functions = costs_of_functions(&tree, false);
	groups = costs_of_groups(&tree, tally, GROUP_PROCESS);
	report_headline(out, tally);
	report_vcpus(out, tally);
	report_exits(out, &tree, functions);
	report_costs(out, &tree, functions, NULL, 10);
	report_hottest_stacks(out, &tree);
	report_stats(out, tally);
}

static void decode(const uint8_t *data, size_t size, struct profile *profile, struct sink *sink)
{
	SCOPED(recording_decoder) decoder = { profile, &(struct names){ 0 }, sink };
	struct error err;

	recording_decode(&decoder, data, size, &err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *out;
	SCOPED_FD fd = memfd_create("recording", 0);
	SCOPED(profile) profile = {};
	SCOPED(tally) tally = {};
	SCOPED(script) script = {};
	struct error err;

	out = out ?: fopen("/dev/null", "w");
	tally_start(&tally, &profile, true);
	script_start(&script, &profile, &(struct field_choice){ FIELD_MISC | FIELD_PID }, out,
		     NULL);
	decode(data, size, &profile, &tally.sink);
	decode(data, size, &profile, &script.sink);
	if (!write_full(fd, data, size) && !lseek(fd, 0, SEEK_SET))
		recording_read(fd, "input", &profile, &(struct names){ 0 }, &tally.sink, &err);
	write_everything(&tally, out);
	return 0;
}
