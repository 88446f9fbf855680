// SPDX-License-Identifier: GPL-2.0
/* One page that needs no other file. page/page.js describes the data that it reads. */
#include <inttypes.h>

#include "base/scoped.h"
#include "export/export.h"
#include "export/lanes.h"
#include "export/palette.h"
#include "export/proto.h"
#include "export/text.h"

#define TIME_SLICES 200

/* The text of page/page.html and page/page.js; build.mk makes these. */
static const char page_html[] = {
#include "page.html.inc"
};
static const char page_js[] = {
#include "page.js.inc"
};

struct page {
	const struct tally *tally;
	struct roster roster;
	struct calltree tree;
	struct intern owners; /* each is a task and a vCPU */
	GByteArray *numbers;
};

static void page_release(struct page *p)
{
	roster_release(&p->roster);
	calltree_release(&p->tree);
	intern_release(&p->owners);
	g_byte_array_unref(p->numbers);
}

/* Returns the number that the page knows each of the tally's rows by. */
static uint32_t *pack_rows(struct page *p, uint32_t *count)
{
	uint32_t *numbers = g_new0(uint32_t, p->tally->rows->len);

	for (const struct row *row = NULL; (row = tally_next(p->tally, row));) {
		uint32_t owner[4] = { row->task, row->vcpu, true };

		proto_varint(p->numbers, calltree_place(&p->tree, &p->roster, row));
		proto_varint(p->numbers, intern_add(&p->owners, owner, sizeof(owner)) - 1);
		numbers[row - tally_row(p->tally, 0)] = (*count)++;
	}
	return numbers;
}

static void pack_nodes(struct page *p)
{
	for (uint32_t id = 1; id <= p->tree.calls.last; id++) {
		proto_varint(p->numbers, id - calltree_call(&p->tree, id)->parent);
		proto_varint(p->numbers, calltree_call(&p->tree, id)->function);
	}
}

/* Ticks must be in time order. A slice lists each of its rows once, so long recordings stay small. */
static void pack_slices(struct page *p, const uint32_t *numbers, uint32_t rows, uint64_t slice_ns)
{
	g_autofree uint64_t *weights = g_new0(uint64_t, rows);
	const struct tick *ticks = (const struct tick *)p->tally->ticks->data;
	uint32_t at = 0;

	for (uint64_t slice = 0; slice < TIME_SLICES; slice++) {
		uint32_t previous = -1;

		for (; at < p->tally->ticks->len &&
		       (ticks[at].time - p->tally->first_time) / slice_ns == slice;
		     at++)
			weights[numbers[ticks[at].row]] += ticks[at].weight;
		for (uint32_t row = 0; row < rows; row++) {
			if (!weights[row])
				continue;
			proto_varint(p->numbers, row - previous);
			proto_varint(p->numbers, weights[row]);
			weights[row] = 0;
			previous = row;
		}
		proto_varint(p->numbers, 0);
	}
}

static void put_names(FILE *out, const struct page *p)
{
	fputs(",\n\"spaces\":", out);
	for (unsigned int space = 0; space < PALETTE_SIZE; space++)
		fprintf(out, "%c[\"%s\",%u,%u]", space ? ',' : '[', palette_name(space),
			palette_colour(space).hue, palette_colour(space).saturation);
	fprintf(out, "],\n\"functions\":[[\"all\",\"\",%d]", SPACE_OWNER);
	for (uint32_t id = 1; id <= p->tree.functions.last; id++) {
		put_json(out, ",[", calltree_name(&p->tree, id), "");
		put_json(out, ",", calltree_object(&p->tree, id), "");
		put_number(out, ',', calltree_function(&p->tree, id)->space);
		fputc(']', out);
	}
	fputs("],\n\"owners\":[", out);
	for (uint32_t id = 1; id <= p->owners.last; id++) {
		const uint32_t *owner = intern_key(&p->owners, id, 4 * sizeof(*owner));
		g_autofree char *process = roster_process(&p->roster, owner[0]);

		put_json(out, id > 1 ? ",{\"vm\":" : "{\"vm\":",
			 roster_vm(&p->roster, profile_task(p->tally->profile, owner[0])->vm), "");
		put_json(out, ",\"process\":", process, "");
		fprintf(out, ",\"vcpu\":\"%d\"}", (int32_t)owner[1]);
	}
	fputs("],\n\"notes\":[", out);
	for (unsigned int i = 0; i < p->tally->notes->len; i++) {
		g_autofree char *note = label_printable(p->tally->notes->pdata[i]);

		put_json(out, i ? "," : "", note, "");
	}
	fputc(']', out);
}

int export_html(const struct export_job *job, struct error *err)
{
	const struct tally *tally = job->tally;
	SCOPED(page) p = { .tally = tally, .numbers = g_byte_array_new() };
	uint64_t slice_ns =
		tally->samples ? (tally->last_time - tally->first_time) / TIME_SLICES + 1 : 1;
	g_autofree uint32_t *row_numbers = NULL;
	g_autofree char *base64 = NULL;
	uint32_t rows = 0;

	ticks_sort_by_time((struct tick *)tally->ticks->data, tally->ticks->len);
	roster_build(&p.roster, tally);
	row_numbers = pack_rows(&p, &rows);
	pack_nodes(&p);
	pack_slices(&p, row_numbers, rows, slice_ns);
	base64 = g_base64_encode(p.numbers->data, p.numbers->len);

	fputs(page_html, job->out);
	put_json(job->out, "<script type=\"application/json\" id=\"names\">{\"title\":", job->title,
		 "");
	fprintf(job->out,
		",\"unit\":\"%s\",\"rows\":%u,\"nodes\":%u,\"slices\":%d,\"sliceNs\":%" PRIu64,
		label_unit(tally_event(tally)->unit), rows, p.tree.calls.last + 1, TIME_SLICES,
		slice_ns);
	put_names(job->out, &p);
	fprintf(job->out, "}</script>\n<script type=\"text/plain\" id=\"numbers\">%s</script>\n",
		base64);
	fprintf(job->out, "<script>\n%s</script>\n", page_js);
	return 0;
}
