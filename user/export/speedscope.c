// SPDX-License-Identifier: GPL-2.0
/* https://www.speedscope.app/file-format-schema.json: a "sampled" profile for each lane. */
#include "base/scoped.h"
#include "export/export.h"
#include "export/lanes.h"
#include "export/text.h"

struct speedscope {
	FILE *out;
	const struct tally *tally;
	struct lanes lanes;
	struct calltree tree;
	GPtrArray *stacks; /* by row: its JSON, once made */
};

static void speedscope_release(struct speedscope *s)
{
	lanes_release(&s->lanes);
	calltree_release(&s->tree);
	g_ptr_array_unref(s->stacks);
}

/* The format repeats the whole stack for each sample, root first. */
static char *stack_json(struct speedscope *s, uint32_t row)
{
	uint32_t leaf = calltree_place(&s->tree, &s->lanes.roster, tally_row(s->tally, row));
	g_autofree char *buf = NULL;
	size_t size = 2;
	char *at;

	for (uint32_t node = leaf; node; node = calltree_call(&s->tree, node)->parent)
		size += sizeof(",4294967295");
	buf = g_malloc(size);
	at = memcpy(buf + size - 2, "]", 2);
	for (uint32_t node = leaf; node; node = calltree_call(&s->tree, node)->parent) {
		at = decimal_before(at, calltree_call(&s->tree, node)->function - 1);
		*--at = ',';
	}
	*at = '[';
	return g_strdup(at);
}

static bool ends_run(const struct lane *lane, uint32_t i)
{
	return i + 1 == lane->count || lane->ticks[i + 1].row != lane->ticks[i].row;
}

static void put_samples(struct speedscope *s, const struct lane *lane)
{
	char before = '[';

	for (uint32_t i = 0; i < lane->count; i++) {
		void **json = &s->stacks->pdata[lane->ticks[i].row];

		if (!ends_run(lane, i))
			continue;
		*json = *json ?: stack_json(s, lane->ticks[i].row);
		putc_unlocked(before, s->out);
		fputs_unlocked(*json, s->out);
		before = ',';
	}
}

static void put_lane(struct speedscope *s, const struct lane *lane)
{
	g_autofree char *name =
		g_strjoin(" ", roster_vm(&s->lanes.roster, lane->vm), lane->name, NULL);
	uint64_t ns = tally_ns_per_weight(s->tally), run = 0, sum = 0;
	char before = '[';

	put_json(s->out, "{\"type\":\"sampled\",\"name\":", name, "");
	fprintf(s->out, ",\"unit\":\"%s\",\"samples\":", ns ? "nanoseconds" : "none");
	put_samples(s, lane);
	fputs("],\"weights\":", s->out);
	for (uint32_t i = 0; i < lane->count; i++) {
		run += lane->ticks[i].weight * (ns ?: 1);
		if (!ends_run(lane, i))
			continue;
		put_number(s->out, before, run);
		before = ',';
		sum += run;
		run = 0;
	}
	fputs("],\"startValue\":0,\"endValue\"", s->out);
	put_number(s->out, ':', sum);
	fputs("}\n", s->out);
}

int export_speedscope(const struct export_job *job, struct error *err)
{
	SCOPED(speedscope)
	s = { job->out, job->tally, .stacks = g_ptr_array_new_with_free_func(g_free) };

	lanes_build(&s.lanes, job->tally);
	g_ptr_array_set_size(s.stacks, job->tally->rows->len);
	put_json(s.out,
		 "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\"name\":",
		 job->title, "");
	fputs(",\"exporter\":\"guestcc\",\"profiles\":[", s.out);
	for (uint32_t i = 0; i < s.lanes.count; i++) {
		fputs(i ? "," : "", s.out);
		put_lane(&s, &s.lanes.all[i]);
	}
	fputs("],\"shared\":{\"frames\":[", s.out);
	for (uint32_t id = 1; id <= s.tree.functions.last; id++) {
		put_json(s.out, id > 1 ? ",{\"name\":" : "{\"name\":", calltree_name(&s.tree, id),
			 calltree_suffix(&s.tree, id));
		if (*calltree_object(&s.tree, id))
			put_json(s.out, ",\"file\":", calltree_object(&s.tree, id), "");
		fputc('}', s.out);
	}
	fputs("]}}\n", s.out);
	return 0;
}
