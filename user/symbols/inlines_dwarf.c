// SPDX-License-Identifier: GPL-2.0
/* The part of symbols/inlines.h that runs in the jail, which ends rather than frees. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "symbols/inlines.h"
#include "symbols/symtab.h"

#define DEPTH_MAX 256

/* Code of a compilation unit, or of a function. */
struct span {
	uint64_t start, end;
	Dwarf_Die die;
};

static GArray *units; /* by start */
static GHashTable *functions; /* a GArray of spans by start, for each unit that was asked about */

static int compare_spans(const void *a, const void *b)
{
	const struct span *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

/* A linker leaves the functions that it drops at address 0. */
static void add_spans(GArray *spans, Dwarf_Die *die)
{
	struct span span = { .die = *die };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;) {
		if (span.start > 1 && span.start < span.end)
			g_array_append_val(spans, span);
	}
}

static Dwarf_Die *find_span(const GArray *spans, uint64_t addr)
{
	struct span *span = (struct span *)spans->data;

	for (size_t count = spans->len; count > 1; count -= count / 2) {
		if (span[count / 2].start <= addr)
			span += count / 2;
	}
	return spans->len && addr >= span->start && addr < span->end ? &span->die : NULL;
}

/* Leaves room for one descriptor, since poll() needs that, and fills it. */
static bool forbid_opening(int fd)
{
	return (fcntl(0, F_GETFD) >= 0 || !dup2(fd, 0)) &&
	       !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1, 1 });
}

/* .debug_aranges would be quicker, but clang writes none. */
static void index_units(const struct inlines *inlines)
{
	Dwarf_CU *unit = NULL;
	Dwarf *dwarf;
	Dwarf_Die die;

	/* libdw would open the files that the DWARF names, and the guest wrote those names. */
	if (!forbid_opening(inlines->own.fd))
		_exit(1);
	units = g_array_new(FALSE, FALSE, sizeof(struct span));
	functions = g_hash_table_new(NULL, NULL);
	dwarf = dwarf_begin(inlines->own.fd, DWARF_C_READ);
	if (dwarf && inlines->shared.loaded)
		dwarf_setalt(dwarf, dwarf_begin(inlines->shared.fd, DWARF_C_READ));
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_spans(units, &die);
	g_array_sort(units, compare_spans);
}

/* A function can be defined in a namespace, a class, a block or another function. */
static void index_functions(GArray *spans, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > DEPTH_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram)
			add_spans(spans, &die);
		if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
		    tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
		    tag == DW_TAG_lexical_block)
			index_functions(spans, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

static Dwarf_Die *find_function(uint64_t addr)
{
	Dwarf_Die *unit = find_span(units, addr);
	GArray *spans = unit ? g_hash_table_lookup(functions, unit->addr) : NULL;

	if (unit && !spans) {
		spans = g_array_new(FALSE, FALSE, sizeof(struct span));
		index_functions(spans, unit, 0);
		g_array_sort(spans, compare_spans);
		g_hash_table_insert(functions, unit->addr, spans);
	}
	return spans ? find_span(spans, addr) : NULL;
}

/* A mangled name has the namespace and class too. In C it is an assembler's alias at best. */
static const char *name_of(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr));

	if (name && (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")))
		return name;
	return dwarf_diename(die);
}

static void append_inlined(GByteArray *answer, Dwarf_Die *die)
{
	const char *name = name_of(die);
	struct inlined_range range = {};
	Dwarf_Addr base;

	if (!name || strnlen(name, SYMBOL_NAME_MAX) == SYMBOL_NAME_MAX)
		return;
	range.name_size = strlen(name) + 1;
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;) {
		if (answer->len + sizeof(range) + range.name_size > JAIL_ANSWER_MAX)
			return;
		g_byte_array_append(answer, (const uint8_t *)&range, sizeof(range));
		g_byte_array_append(answer, (const uint8_t *)name, range.name_size);
	}
}

static void append_tree(GByteArray *answer, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth > DEPTH_MAX || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			append_inlined(answer, &die);
		if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block)
			append_tree(answer, &die, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

void inlines_answer(void *ctx, const void *question, GByteArray *answer)
{
	Dwarf_Die *function;

	if (!units)
		index_units(ctx);
	function = find_function(*(const uint64_t *)question);
	if (function)
		append_tree(answer, function, 0);
}
