// SPDX-License-Identifier: GPL-2.0
#include "base/scoped.h"
#include "export/export.h"
#include "export/text.h"

/* A semicolon would start another frame. Each name comes with the one that goes before it. */
static GPtrArray *folded_names(const struct calltree *tree)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	for (uint32_t id = 0; id <= tree->functions.last; id++) {
		char *name =
			g_strconcat(";", calltree_name(tree, id), calltree_suffix(tree, id), NULL);

		g_strdelimit(name + 1, ";", ':');
		/* Readers skip a line that starts with '#', and trim spaces. */
		if (name[1] == '#' || name[1] == ' ')
			name[1] = '_';
		g_ptr_array_add(names, name);
	}
	return names;
}

void folded_write(FILE *out, struct calltree *tree, bool compare)
{
	g_autoptr(GPtrArray) names = folded_names(tree);
	g_autoptr(GString) path = g_string_new(NULL);

	calltree_link(tree);
	for (struct walk walk = {}; calltree_step(tree, &walk);) {
		const char *name = names->pdata[calltree_call(tree, walk.node)->function];
		const uint64_t *self = tree->nodes[walk.node].self;

		if (walk.leaving) {
			path->len -= strlen(name);
			continue;
		}
		g_string_append(path, name);
		if (!self[SIDE_NOW] && !self[SIDE_BEFORE])
			continue;
		fwrite_unlocked(path->str + 1, 1, path->len - 1, out);
		if (compare)
			put_number(out, ' ', self[SIDE_BEFORE]);
		put_number(out, ' ', self[SIDE_NOW]);
		putc_unlocked('\n', out);
	}
}

int export_folded(const struct export_job *job, struct error *err)
{
	SCOPED(calltree) tree = {};

	calltree_weigh(&tree, job->tally, SIDE_NOW);
	folded_write(job->out, &tree, false);
	return 0;
}
