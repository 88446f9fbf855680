// SPDX-License-Identifier: GPL-2.0
#include "symbols/cfi.h"

#include <dwarf.h>

#include "symbols/section.h"
#include "unwind/unwind.h"

#define HEADER_SIZE 12 /* of .eh_frame_hdr, as every linker encodes it */
#define ROW_BYTES_MAX (16 << 20)
#define RULES_MAX 65536

struct function {
	uint64_t start, size;
	uint32_t count;
	struct guestcc_row rows[];
};

struct builder {
	struct cfi *cfi;
	GArray *rows;
};

static const struct guestcc_rule stop = { .kind = GUESTCC_RULE_STOP };

static void add_to_index(struct cfi *cfi, uint64_t start, uint64_t offset)
{
	struct guestcc_row row = { start - cfi->base, offset };

	/* A linker leaves the entries of functions that it drops at address 0. */
	if (start && row.start == start - cfi->base && offset < cfi->section.data.size)
		g_array_append_val(cfi->index, row);
}

static int compare_rows(const void *a, const void *b)
{
	const struct guestcc_row *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static void index_by_scanning(struct cfi *cfi)
{
	struct cfi_entry entry;
	uint64_t offset = 0, next;

	do {
		if (cfi_entry_read(&entry, cfi->machine, &cfi->section, offset, &next))
			add_to_index(cfi, entry.start, offset);
		offset = next;
	} while (offset);
	g_array_sort(cfi->index, compare_rows);
}

/* The table's pairs are sorted, and count from the header's address. */
static void index_by_header(struct cfi *cfi, const struct excerpt *header, uint64_t addr)
{
	for (uint64_t at = HEADER_SIZE; at + 8 <= header->size; at += 8) {
		struct cursor pair = { excerpt_at(header, at, 8), 8 };
		int32_t start;

		if (!pair.data)
			continue;
		start = cursor_le32(&pair);
		add_to_index(cfi, addr + start,
			     addr + (int32_t)cursor_le32(&pair) - cfi->section.addr);
	}
}

static void begin(struct cfi *cfi, const struct elf_head *head)
{
	const Elf64_Phdr *first = elf_head_segment(head, PT_LOAD);

	cfi->machine = cfi_machine_of(head->machine);
	cfi->base = first ? first->p_vaddr : 0;
	cfi->index = g_array_new(FALSE, FALSE, sizeof(struct guestcc_row));
	cfi->functions = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	cfi->whole = !cfi->section.data.holes;
	/* Sound entries do not overlap, so that all of them together cost no more than this. */
	cfi->work_left = cfi->section.data.size;
}

/* Returns the address of .eh_frame, or 0 if @header is none that can be searched. */
static uint64_t read_header(struct excerpt *header, const struct source *source,
			    const struct elf_head *head, const Elf64_Phdr *segment)
{
	struct cursor c = { .len = HEADER_SIZE };
	uint64_t addr;

	if (!segment || !section_copy_range(source, segment->p_offset, segment->p_filesz, header))
		return 0;
	c.data = excerpt_at(header, 0, c.len);
	if (!c.data || c.data[0] != 1 || c.data[2] != DW_EH_PE_udata4 ||
	    c.data[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return 0;
	c.off = 4;
	addr = cfi_pointer(&c, c.data[1], head->word, segment->p_vaddr);
	/* The segment may be longer than its table. */
	header->size = MIN(header->size, HEADER_SIZE + 8ULL * cursor_le32(&c));
	return c.overrun ? 0 : addr;
}

/* Without section headers, .eh_frame is known to end with its segment at the latest. */
static bool copy_eh_frame(struct cfi_section *section, const struct source *source,
			  const struct elf_head *head, const struct elf_sections *sections,
			  uint64_t addr)
{
	const Elf64_Shdr *listed = elf_sections_find(sections, ".eh_frame");
	uint64_t offset = 0, size = addr ? elf_head_locate(head, addr, &offset) : 0;

	section->addr = listed ? listed->sh_addr : addr;
	if (listed)
		return section_copy(source, head, listed, &section->data);
	return section_copy_range(source, offset, MIN(size, SECTION_MAX), &section->data);
}

void cfi_load_eh_frame(struct cfi *cfi, const struct source *source, const struct elf_head *head,
		       const struct elf_sections *sections)
{
	const Elf64_Phdr *segment = elf_head_segment(head, PT_GNU_EH_FRAME);
	SCOPED(excerpt) header = {};
	uint64_t addr;

	if (!cfi_machine_of(head->machine))
		return;
	addr = read_header(&header, source, head, segment);
	if (!copy_eh_frame(&cfi->section, source, head, sections, addr)) {
		*cfi = (struct cfi){};
		return;
	}
	begin(cfi, head);
	if (addr && !(header.holes && cfi->whole))
		index_by_header(cfi, &header, segment->p_vaddr);
	else
		index_by_scanning(cfi);
}

void cfi_load_debug_frame(struct cfi *cfi, const struct source *source, const struct elf_head *head,
			  const struct elf_sections *sections)
{
	const Elf64_Shdr *listed = elf_sections_find(sections, ".debug_frame");

	if (!listed || !cfi_machine_of(head->machine) ||
	    !section_copy(source, head, listed, &cfi->section.data))
		return;
	cfi->section.is_debug_frame = true;
	begin(cfi, head);
	index_by_scanning(cfi);
}

static const struct guestcc_row *search_index(const struct cfi *cfi, uint64_t addr)
{
	if (!cfi->index || addr - cfi->base > UINT32_MAX)
		return NULL;
	return guestcc_rows_find((struct guestcc_row *)cfi->index->data, cfi->index->len,
				 addr - cfi->base);
}

static bool read_entry(const struct cfi *cfi, const struct guestcc_row *row,
		       struct cfi_entry *entry)
{
	uint64_t next;

	return cfi_entry_read(entry, cfi->machine, &cfi->section, row->rule, &next);
}

static void add_row(void *ctx, uint64_t offset, const struct guestcc_rule *rule)
{
	struct builder *b = ctx;
	struct guestcc_row row = { offset };

	if (b->cfi->rules.last >= RULES_MAX)
		rule = &stop;
	row.rule = intern_add(&b->cfi->rules, rule, sizeof(*rule));
	if (!b->rows->len ||
	    g_array_index(b->rows, struct guestcc_row, b->rows->len - 1).rule != row.rule)
		g_array_append_val(b->rows, row);
}

static const struct function *make_function(struct cfi *cfi, const struct guestcc_row *row)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct guestcc_row));
	struct function *function;
	struct cfi_entry entry;
	size_t bytes;

	if (!read_entry(cfi, row, &entry) || cfi->row_bytes > ROW_BYTES_MAX ||
	    cursor_left(&entry.own) > cfi->work_left)
		return NULL;
	cfi->work_left -= cursor_left(&entry.own);
	cfi_entry_rows(&entry, cfi->machine, add_row, &(struct builder){ cfi, rows });
	bytes = rows->len * sizeof(struct guestcc_row);
	function = g_malloc(sizeof(*function) + bytes);
	*function = (struct function){ entry.start, entry.size, rows->len };
	memcpy(function->rows, rows->data, bytes);
	cfi->row_bytes += sizeof(*function) + bytes;
	g_hash_table_insert(cfi->functions, GUINT_TO_POINTER(row->rule), function);
	return function;
}

const struct guestcc_rule *cfi_rule(struct cfi *cfi, uint64_t addr)
{
	const struct guestcc_row *row = search_index(cfi, addr);
	const struct function *function;

	if (!row)
		return NULL;
	function = g_hash_table_lookup(cfi->functions, GUINT_TO_POINTER(row->rule)) ?:
			   make_function(cfi, row);
	if (!function)
		return &stop;
	if (addr - function->start >= function->size)
		return NULL;
	row = guestcc_rows_find(function->rows, function->count, addr - function->start);
	return intern_key(&cfi->rules, row->rule, sizeof(struct guestcc_rule));
}

bool cfi_function(const struct cfi *cfi, uint64_t addr, uint64_t *start)
{
	const struct guestcc_row *row = search_index(cfi, addr);
	struct cfi_entry entry;

	if (!row || !read_entry(cfi, row, &entry) || addr - entry.start >= entry.size)
		return false;
	*start = entry.start;
	return true;
}

bool cfi_starts_between(const struct cfi *cfi, uint64_t from, uint64_t to)
{
	const struct guestcc_row *row = search_index(cfi, to);

	return row && cfi->base + row->start >= from;
}

size_t cfi_coverage(const struct cfi *cfi)
{
	size_t count = 0;

	if (cfi->whole)
		return SIZE_MAX;
	for (unsigned int i = 0; cfi->index && i < cfi->index->len; i++)
		count += !!excerpt_at(&cfi->section.data,
				      g_array_index(cfi->index, struct guestcc_row, i).rule, 1);
	return count;
}

size_t cfi_bytes(const struct cfi *cfi)
{
	if (!cfi->index)
		return 0;
	return cfi->section.data.size + cfi->index->len * sizeof(struct guestcc_row) +
	       cfi->row_bytes + intern_bytes(&cfi->rules, sizeof(struct guestcc_rule));
}

void cfi_release(struct cfi *cfi)
{
	excerpt_release(&cfi->section.data);
	g_clear_pointer(&cfi->index, g_array_unref);
	g_clear_pointer(&cfi->functions, g_hash_table_unref);
	intern_release(&cfi->rules);
	*cfi = (struct cfi){};
}
