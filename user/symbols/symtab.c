// SPDX-License-Identifier: GPL-2.0
#include "symbols/symtab.h"

#include <stdlib.h>

#include "symbols/demangle.h"

#define UNSIZED_MAX (1 << 20) /* a wider gap after a symbol is a hole, not its code */
#define UNSIZED_PAGE 4096
#define NESTING_MAX 4 /* symbols within a symbol that a search steps back over */

struct entry {
	uint64_t start;
	uint32_t size;
	uint32_t name; /* offset in the text */
	uint16_t module; /* 1 + its place in the modules, or 0 */
	uint16_t rank;
} __attribute__((packed, aligned(4)));

static struct entry *entries_of(const struct symtab *tab)
{
	return (struct entry *)tab->entries->data;
}

static const char *name_of(const struct symtab *tab, const struct entry *entry)
{
	return (const char *)tab->text->data + entry->name;
}

/* A module's symbols come together, so only the latest module is worth comparing. */
static uint16_t module_id(struct symtab *tab, const char *module)
{
	GPtrArray *known = tab->modules;

	if (!module || known->len == UINT16_MAX)
		return 0;
	if (!known->len || strcmp(known->pdata[known->len - 1], module) != 0)
		g_ptr_array_add(known, g_strdup(module));
	return known->len;
}

void symtab_add(struct symtab *tab, const struct symbol *symbol)
{
	size_t len = strnlen(symbol->name, SYMBOL_NAME_MAX);
	struct entry entry = { symbol->start, MIN(symbol->size, UINT32_MAX) };

	if (!tab->entries) {
		tab->entries = g_array_new(false, false, sizeof(entry));
		tab->text = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"", 1);
		tab->modules = g_ptr_array_new_with_free_func(g_free);
	}
	entry.module = module_id(tab, symbol->module);
	if (len && tab->text->len + len < SYMTAB_TEXT_MAX) {
		entry.name = tab->text->len;
		entry.rank = symbol->rank;
		g_byte_array_set_size(tab->text, entry.name + len + 1);
		*(char *)mempcpy(tab->text->data + entry.name, symbol->name, len) = '\0';
	}
	g_array_append_val(tab->entries, entry);
}

void symtab_add_end(struct symtab *tab, uint64_t addr)
{
	symtab_add(tab, &(struct symbol){ .start = addr, .name = "" });
}

/* The linker's marks around a stretch of text. Those that end one name nothing. */
static enum symbol_rank rank_of_mark(const char *name, enum symbol_rank otherwise)
{
	if (!strcmp(name, "_etext") || !strcmp(name, "_einittext") ||
	    g_str_has_suffix(name, "_text_end"))
		return SYMBOL_DATA;
	if (!strcmp(name, "_text") || !strcmp(name, "_stext") || !strcmp(name, "_sinittext") ||
	    g_str_has_suffix(name, "_text_start"))
		return SYMBOL_LABEL;
	return otherwise;
}

void symtab_add_kallsym(struct symtab *tab, uint64_t addr, char type, const char *name,
			const char *module)
{
	struct symbol symbol = { .start = addr, .name = name, .module = module };

	/* Padding before a function, and arm64's marks for code and data. */
	if (name[0] == '$' || !strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6))
		return;
	if (type == 'T' || type == 't')
		symbol.rank = type == 'T' ? SYMBOL_GLOBAL : SYMBOL_LOCAL;
	else if (type == 'W' || type == 'w')
		symbol.rank = SYMBOL_WEAK;
	if (symbol.rank && name[0] == '_')
		symbol.rank = rank_of_mark(name, symbol.rank);
	symtab_add(tab, &symbol);
}

static int compare_starts(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->start != y->start)
		return x->start < y->start ? -1 : 1;
	return (x->name > y->name) - (x->name < y->name);
}

/* Between aliases: a size, the rank, fewer leading underscores, then the longer name, as perf. */
static bool is_better(const struct symtab *tab, const struct entry *a, const struct entry *b)
{
	const char *x = name_of(tab, a), *y = name_of(tab, b);

	if (a->rank && b->rank && !a->size != !b->size)
		return a->size;
	if (a->rank != b->rank)
		return a->rank > b->rank;
	if (strspn(x, "_") != strspn(y, "_"))
		return strspn(x, "_") < strspn(y, "_");
	return strlen(x) > strlen(y);
}

static uint32_t size_from_gap(const struct entry *entry, const struct entry *next)
{
	uint64_t gap = next ? next->start - entry->start : UINT64_MAX;

	if (gap <= UNSIZED_MAX && (next->module == entry->module || !next->name))
		return gap;
	return MIN(gap, UNSIZED_PAGE - entry->start % UNSIZED_PAGE);
}

static void sort_entries(struct entry *all, uint32_t count)
{
	for (uint32_t i = 1; i < count; i++) {
		if (all[i].start < all[i - 1].start) {
			qsort(all, count, sizeof(*all), compare_starts);
			return;
		}
	}
}

void symtab_finish(struct symtab *tab)
{
	uint32_t count = tab->entries ? tab->entries->len : 0;
	struct entry *all = count ? entries_of(tab) : NULL;
	uint64_t covered = 0;

	sort_entries(all, count);
	for (uint32_t at = 0, next; at < count; at = next) {
		struct entry *best = &all[at], chosen;

		for (next = at + 1; next < count && all[next].start == best->start; next++)
			if (is_better(tab, &all[next], best))
				best = &all[next];
		/* A label inside a function does not cut it in two. */
		if (best->rank == SYMBOL_DATA || (!best->size && best->start < covered))
			continue;
		chosen = *best;
		chosen.size = chosen.size ?: size_from_gap(best, next < count ? &all[next] : NULL);
		covered = MAX(covered, chosen.start + chosen.size);
		*best = all[tab->functions];
		all[tab->functions++] = chosen;
	}
}

bool symtab_find(const struct symtab *tab, uint64_t addr, struct symbol *found)
{
	uint32_t low = 0, high = tab->functions;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (entries_of(tab)[middle].start <= addr)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint32_t back = 1; back <= MIN(low, NESTING_MAX); back++) {
		const struct entry *entry = &entries_of(tab)[low - back];

		if (addr - entry->start >= entry->size)
			continue;
		*found = (struct symbol){ entry->start, entry->size, name_of(tab, entry),
					  entry->module ? tab->modules->pdata[entry->module - 1] :
							  NULL,
					  entry->rank };
		return true;
	}
	return false;
}

bool symtab_address_of(const struct symtab *tab, const char *name, uint64_t *addr)
{
	for (uint32_t i = 0; tab->entries && i < tab->entries->len; i++) {
		if (!strcmp(name_of(tab, &entries_of(tab)[i]), name)) {
			*addr = entries_of(tab)[i].start;
			return true;
		}
	}
	return false;
}

bool symtab_name_frame(const struct symtab *tab, uint64_t addr, struct profile *profile,
		       struct frame *frame, struct symbol *found)
{
	char buf[DEMANGLED_MAX];
	struct symbol symbol;

	if (!symtab_find(tab, addr - !!(frame->flags & FRAME_RETURN), &symbol))
		return false;
	frame->name = profile_add_string(profile, demangle(symbol.name, buf));
	frame->name_off = addr - symbol.start;
	frame->flags &= ~FRAME_UNNAMED;
	if (found)
		*found = symbol;
	return true;
}

size_t symtab_bytes(const struct symtab *tab)
{
	return tab->entries ? tab->entries->len * sizeof(struct entry) + tab->text->len : 0;
}

void symtab_release(struct symtab *tab)
{
	g_clear_pointer(&tab->entries, g_array_unref);
	g_clear_pointer(&tab->text, g_byte_array_unref);
	g_clear_pointer(&tab->modules, g_ptr_array_unref);
	tab->functions = 0;
}
