// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>

#include "base/scoped.h"
#include "export/export.h"
#include "export/palette.h"
#include "profile/costs.h"

#define WIDTH 1200
#define MARGIN 10
#define HEAD 56
#define ROW 17
#define LETTER_WIDTH 6.7 /* of an 11-pixel monospace font */
#define BOX_MIN 0.25 /* pixels; a narrower box is left out, with all above it */

struct picture {
	FILE *out;
	const struct calltree *tree;
	enum unit unit;
	bool compare;
	unsigned int height;
};

static double share_of(const struct picture *p, uint32_t node, enum side side)
{
	return percent(p->tree->nodes[node].total[side], p->tree->nodes[0].total[side]);
}

/* A comparison takes the mean of the two shares, so that code which has gone still has a box. */
static double width_of(const struct picture *p, uint32_t node)
{
	double share = share_of(p, node, SIDE_NOW);

	if (p->compare)
		share = (share + share_of(p, node, SIDE_BEFORE)) / 2;
	return share / 100 * (WIDTH - 2 * MARGIN);
}

static void put_markup(FILE *out, const char *text, ssize_t len)
{
	g_autofree char *safe = g_markup_escape_text(text, len);

	fputs(safe, out);
}

static void put_fill(const struct picture *p, uint32_t node)
{
	uint32_t function = calltree_call(p->tree, node)->function;
	struct colour colour =
		palette_colour(node ? calltree_function(p->tree, function)->space : SPACE_OWNER);
	unsigned int light = 68 + g_str_hash(calltree_name(p->tree, function)) % 13;

	if (p->compare) {
		double now = share_of(p, node, SIDE_NOW), before = share_of(p, node, SIDE_BEFORE);
		double change = now + before ? fabs(now - before) / (now + before) : 0;

		colour = (struct colour){ now > before ? 0 : 215, 85 * sqrt(change) };
		light = 90 - 24 * change;
	}
	fprintf(p->out, " fill=\"hsl(%u,%u%%,%u%%)\"", colour.hue, colour.saturation, light);
}

static void put_tooltip(const struct picture *p, uint32_t node, const char *name)
{
	fputs("<title>", p->out);
	put_markup(p->out, name, -1);
	fputs(calltree_suffix(p->tree, calltree_call(p->tree, node)->function), p->out);
	if (p->compare)
		fprintf(p->out, " (%.2f%% before, %.2f%% after)</title>",
			share_of(p, node, SIDE_BEFORE), share_of(p, node, SIDE_NOW));
	else
		fprintf(p->out, " (%" PRIu64 " %s, %.2f%%)</title>",
			p->tree->nodes[node].total[SIDE_NOW], label_unit(p->unit),
			share_of(p, node, SIDE_NOW));
}

static void put_box(const struct picture *p, uint32_t node, unsigned int depth, double x)
{
	const char *name =
		node ? calltree_name(p->tree, calltree_call(p->tree, node)->function) : "all";
	unsigned int y = p->height - MARGIN - (depth + 1) * ROW;
	long room = (width_of(p, node) - 5) / LETTER_WIDTH;

	fputs("<g>", p->out);
	put_tooltip(p, node, name);
	fprintf(p->out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\"", x, y,
		width_of(p, node), ROW - 1);
	put_fill(p, node);
	fputs("/>", p->out);
	if (room >= 3) {
		bool cut = g_utf8_strlen(name, -1) > room;

		fprintf(p->out, "<text x=\"%.2f\" y=\"%u\">", x + 3, y + 12);
		put_markup(p->out, name,
			   cut ? g_utf8_offset_to_pointer(name, room - 1) - name : -1);
		fputs(cut ? "…</text>" : "</text>", p->out);
	}
	fputs("</g>\n", p->out);
}

/* Draws if the picture has its height. Returns the depth of the highest box. */
static unsigned int put_boxes(const struct picture *p)
{
	unsigned int deepest = 0;
	g_autoptr(GArray) starts = g_array_new(false, false, sizeof(double));
	double x = MARGIN;

	for (struct walk walk = {}; calltree_step(p->tree, &walk);) {
		double width = width_of(p, walk.node);

		if (walk.leaving) {
			x = g_array_index(starts, double, walk.depth) + width;
		} else if (width < BOX_MIN) {
			walk.leaving = true;
			x += width;
		} else {
			g_array_index(g_array_set_size(starts, walk.depth + 1), double,
				      walk.depth) = x;
			deepest = MAX(deepest, walk.depth);
			if (p->height)
				put_box(p, walk.node, walk.depth, x);
		}
	}
	return deepest;
}

static void put_key(FILE *out, unsigned int place, struct colour colour, const char *name)
{
	unsigned int x = MARGIN + 120 * place;

	fprintf(out,
		"<rect x=\"%u\" y=\"31\" width=\"11\" height=\"11\" fill=\"hsl(%u,%u%%,72%%)\"/>"
		"<text x=\"%u\" y=\"41\">%s</text>\n",
		x, colour.hue, colour.saturation, x + 15, name);
}

void svg_write(FILE *out, struct calltree *tree, const char *title, enum unit unit, bool compare)
{
	struct picture p = { out, tree, unit, compare };

	calltree_link(tree);
	p.height = HEAD + (put_boxes(&p) + 1) * ROW + MARGIN;
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\""
		" font-family=\"monospace\" font-size=\"11\">\n"
		"<style>g rect { stroke: #fff; stroke-width: .4 } g:hover rect { stroke: #000 }</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"20\" font-size=\"14\">",
		WIDTH, p.height, WIDTH, p.height, MARGIN);
	put_markup(out, title, -1);
	fputs("</text>\n", out);
	if (compare) {
		put_key(out, 0, (struct colour){ 0, 85 }, "grew");
		put_key(out, 1, (struct colour){ 215, 85 }, "shrank");
	}
	for (unsigned int space = 0; !compare && space < SPACE_COUNT; space++)
		put_key(out, space, palette_colour(space), palette_name(space));
	put_box(&p, 0, 0, MARGIN);
	put_boxes(&p);
	fputs("</svg>\n", out);
}

int export_svg(const struct export_job *job, struct error *err)
{
	SCOPED(calltree) tree = {};

	calltree_weigh(&tree, job->tally, SIDE_NOW);
	svg_write(job->out, &tree, job->title, tally_event(job->tally)->unit, false);
	return 0;
}
