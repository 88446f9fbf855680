// SPDX-License-Identifier: GPL-2.0
/*
 * The Firefox Profiler's "processed" format, which unlike its Gecko format has weights. The
 * profiler upgrades version 47 as it loads it. Each lane is a thread with tables of its own, in
 * which a function is also its one frame and the index of its name.
 */
#include <inttypes.h>

#include "base/scoped.h"
#include "export/export.h"
#include "export/lanes.h"
#include "export/palette.h"
#include "export/text.h"

struct thread {
	FILE *out;
	const struct tally *tally;
	const struct roster *roster;
	const struct lane *lane;
	struct calltree tree;
};

static void thread_release(struct thread *t)
{
	calltree_release(&t->tree);
}

/* Writes ,"name":[...] with one call of @put for each of @count entries. */
static inline void put_column(struct thread *t, const char *name, uint32_t count,
			      void (*put)(struct thread *t, uint32_t index))
{
	fprintf(t->out, ",\"%s\":[", name);
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			putc_unlocked(',', t->out);
		put(t, i);
	}
	putc_unlocked(']', t->out);
}

/* The columns in @names, which has spaces between them, hold @value throughout. */
static void put_constant(struct thread *t, const char *names, uint32_t count, const char *value)
{
	g_auto(GStrv) each = g_strsplit(names, " ", 0);

	for (char **name = each; *name; name++) {
		fprintf(t->out, ",\"%s\":[%s", *name, count ? value : "");
		for (uint32_t i = 1; i < count; i++) {
			putc_unlocked(',', t->out);
			fputs_unlocked(value, t->out);
		}
		fputc(']', t->out);
	}
}

static void open_table(struct thread *t, const char *name, uint32_t count)
{
	fprintf(t->out, "},\n\"%s\":{\"length\":%u", name, count);
}

static void put_milliseconds(FILE *out, uint64_t ns)
{
	char digits[20], *at = decimal_before(digits + sizeof(digits), 1000000 + ns % 1000000);

	put_number(out, 0, ns / 1000000);
	*at = '.';
	fwrite_unlocked(at, 1, 7, out);
}

static void put_sample_stack(struct thread *t, uint32_t i)
{
	put_number(t->out, 0,
		   calltree_place(&t->tree, t->roster, tally_row(t->tally, t->lane->ticks[i].row)) -
			   1);
}

static void put_sample_time(struct thread *t, uint32_t i)
{
	put_milliseconds(t->out, t->lane->ticks[i].time - t->tally->first_time);
}

static void put_sample_weight(struct thread *t, uint32_t i)
{
	if (tally_event(t->tally)->unit == UNIT_NANOSECONDS)
		put_milliseconds(t->out, t->lane->ticks[i].weight);
	else
		put_number(t->out, 0, t->lane->ticks[i].weight);
}

static void put_index(struct thread *t, uint32_t i)
{
	put_number(t->out, 0, i);
}

static void put_category(struct thread *t, uint32_t i)
{
	put_number(t->out, 0, calltree_function(&t->tree, i + 1)->space);
}

static void put_name(struct thread *t, uint32_t i)
{
	put_json(t->out, "", calltree_name(&t->tree, i + 1), calltree_suffix(&t->tree, i + 1));
}

static void put_stack_frame(struct thread *t, uint32_t i)
{
	put_index(t, calltree_call(&t->tree, i + 1)->function - 1);
}

static void put_stack_category(struct thread *t, uint32_t i)
{
	put_category(t, calltree_call(&t->tree, i + 1)->function - 1);
}

static void put_stack_prefix(struct thread *t, uint32_t i)
{
	uint32_t parent = calltree_call(&t->tree, i + 1)->parent;

	if (parent)
		put_index(t, parent - 1);
	else
		fputs("null", t->out);
}

static void put_samples(struct thread *t)
{
	bool timed = tally_event(t->tally)->unit == UNIT_NANOSECONDS;

	fprintf(t->out, ",\n\"samples\":{\"length\":%u,\"weightType\":\"%s\"", t->lane->count,
		timed ? "tracing-ms" : "samples");
	put_column(t, "stack", t->lane->count, put_sample_stack);
	put_column(t, "time", t->lane->count, put_sample_time);
	put_column(t, "weight", t->lane->count, put_sample_weight);
}

static void put_tables(struct thread *t)
{
	uint32_t stacks = t->tree.calls.last, functions = t->tree.functions.last;

	open_table(t, "stackTable", stacks);
	put_column(t, "prefix", stacks, put_stack_prefix);
	put_column(t, "frame", stacks, put_stack_frame);
	put_column(t, "category", stacks, put_stack_category);
	put_constant(t, "subcategory", stacks, "0");
	open_table(t, "frameTable", functions);
	put_column(t, "func", functions, put_index);
	put_column(t, "category", functions, put_category);
	put_constant(t, "address", functions, "-1");
	put_constant(t, "inlineDepth subcategory innerWindowID", functions, "0");
	put_constant(t, "nativeSymbol implementation line column", functions, "null");
	open_table(t, "funcTable", functions);
	put_column(t, "name", functions, put_index);
	put_constant(t, "resource", functions, "-1");
	put_constant(t, "isJS relevantForJS", functions, "false");
	put_constant(t, "fileName lineNumber columnNumber", functions, "null");
	open_table(t, "resourceTable", 0);
	put_constant(t, "lib name host type", 0, "");
	open_table(t, "nativeSymbols", 0);
	put_constant(t, "libIndex address name functionSize", 0, "");
	open_table(t, "markers", 0);
	put_constant(t, "data name startTime endTime phase category", 0, "");
	fputc('}', t->out);
	put_column(t, "stringArray", functions, put_name);
}

static void put_thread(const struct export_job *job, const struct lanes *lanes, uint32_t index)
{
	const struct lane *lane = &lanes->all[index];
	SCOPED(thread) t = { job->out, job->tally, &lanes->roster, lane };

	put_json(t.out, index ? ",{\"name\":" : "{\"name\":", lane->name, "");
	put_json(t.out, ",\"processName\":", roster_vm(t.roster, lane->vm), "");
	fprintf(t.out,
		",\"pid\":\"%u.%u\",\"tid\":%u,\"isMainThread\":false,\"processType\":\"default\","
		"\"processStartupTime\":0,\"processShutdownTime\":null,\"registerTime\":0,"
		"\"unregisterTime\":null,\"pausedRanges\":[]",
		profile_vm(t.tally->profile, lane->vm)->pid, lane->vm, index + 1);
	put_samples(&t);
	put_tables(&t);
	fputs("}\n", t.out);
}

int export_firefox(const struct export_job *job, struct error *err)
{
	SCOPED(lanes) lanes = {};

	lanes_build(&lanes, job->tally);
	put_json(job->out, "{\"meta\":{\"product\":", job->title, "");
	fputs(",\"interval\":", job->out);
	put_milliseconds(job->out, tally_event(job->tally)->period_ns ?: 1000000);
	fputs(",\"preprocessedProfileVersion\":47,\"version\":27,\"startTime\":0,\"processType\":0,"
	      "\"stackwalk\":1,\"symbolicated\":true,\"usesOnlyOneStackType\":true,"
	      "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],\"categories\":",
	      job->out);
	for (unsigned int space = 0; space < PALETTE_SIZE; space++)
		fprintf(job->out,
			"%c{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			space ? ',' : '[', palette_name(space), palette_colour(space).firefox);
	fputs("]},\"libs\":[],\"pages\":[],\"threads\":[\n", job->out);
	for (uint32_t i = 0; i < lanes.count; i++)
		put_thread(job, &lanes, i);
	fputs("]}\n", job->out);
	return 0;
}
