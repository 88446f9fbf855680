// SPDX-License-Identifier: GPL-2.0
#include "symbols/perfmap.h"

struct range {
	uint64_t start, end;
};

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b, void *unused)
{
	const struct range *x = a, *y = b;

	return (x->start >= y->end) - (x->end <= y->start);
}

static bool take_hex(char **text, uint64_t *value)
{
	char *start = *text;

	*value = g_ascii_strtoull(start, text, 16);
	return *text != start && g_ascii_isspace(**text);
}

static void add_line(struct symtab *tab, GTree *later, const char *bytes, size_t len)
{
	g_autofree char *line = g_strndup(bytes, MIN(len, SYMBOL_NAME_MAX));
	struct symbol symbol = { .rank = SYMBOL_GLOBAL };
	struct range range;
	char *rest = line;

	if (memchr(bytes, 0, len) || !take_hex(&rest, &symbol.start) ||
	    !take_hex(&rest, &symbol.size))
		return;
	symbol.name = g_strstrip(rest);
	range = (struct range){ symbol.start, symbol.start + symbol.size };
	if (!*symbol.name || range.end <= range.start || symbol.size > UINT32_MAX ||
	    g_tree_lookup(later, &range))
		return;
	g_tree_insert(later, g_memdup2(&range, sizeof(range)), tab);
	symtab_add(tab, &symbol);
}

void perfmap_parse(struct symtab *tab, const char *text, size_t len)
{
	g_autoptr(GTree) later = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
	const char *end = len ? memrchr(text, '\n', len) : NULL;

	while (end) {
		const char *previous = memrchr(text, '\n', end - text);
		const char *line = previous ? previous + 1 : text;

		add_line(tab, later, line, end - line);
		end = previous;
	}
	symtab_finish(tab);
}
