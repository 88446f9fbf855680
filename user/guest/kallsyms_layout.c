// SPDX-License-Identifier: GPL-2.0
/*
 * The tables in their order, each aligned to 4 bytes or to a word:
 *
 *   up to 6.3:  ADDRESSES  count  names  markers  [name order]  tokens  token index
 *   from 6.4:              count  names  markers                tokens  token index  ADDRESSES
 *
 * The count and the markers are words up to 4.19, and 32 bits after it. The name order came with
 * 6.2, at first with four bytes a symbol and then with three, and was backported to 6.1.
 */
#include "guest/kallsyms_layout.h"

#include <glib.h>

#include "base/cursor.h"

#define MIN_SYMBOLS 256
#define NAME_MAX_BYTES 512 /* KSYM_NAME_LEN, with the type's letter */
#define MARKER_STRIDE 256
/* Walks of all the names. An honest image needs one. */
#define MAX_WALKS 8

enum encoding {
	ENCODING_ABSOLUTE, /* words */
	ENCODING_RELATIVE, /* unsigned offsets, then the word that they count from */
	ENCODING_PERCPU, /* likewise, but negative; those that are not are absolute */
	ENCODING_PLACE, /* signed offsets from where each is stored, from 7.0 */
	ENCODING_COUNT
};

struct addresses {
	enum encoding encoding;
	size_t at;
	uint64_t base;
};

static size_t round_down(size_t offset, size_t align)
{
	return offset & -align;
}

static size_t round_up(size_t offset, size_t align)
{
	return round_down(offset + align - 1, align);
}

/* Zero outside the image. */
static uint64_t uint_at(const struct kallsyms *table, size_t at, size_t size)
{
	struct cursor c = { .data = table->image, .len = table->len, .off = MIN(at, table->len) };

	return cursor_uint(&c, size);
}

static bool index_fits(struct kallsyms *table, size_t digits, size_t end, size_t index)
{
	size_t at = uint_at(table, index + 2UL * '0', 2);

	if (at > digits || index + 512 > table->len)
		return false;
	at = table->token_table = digits - at;
	for (int i = 0; i < 256; i++) {
		if (at >= end || uint_at(table, index + 2UL * i, 2) != at - table->token_table)
			return false;
		table->tokens[i].text = (const char *)table->image + at;
		table->tokens[i].len = strnlen(table->tokens[i].text, MIN(end - at, 255));
		at += table->tokens[i].len + 1;
	}
	table->index_end = index + 512;
	return at == end;
}

bool kallsyms_find_tokens(struct kallsyms *table, size_t digits)
{
	size_t end = digits;

	for (int i = '0'; i < 256 && end < table->len; i++)
		end += strnlen((const char *)table->image + end, MIN(table->len - end, 255)) + 1;
	return end < table->len && (index_fits(table, digits, end, round_up(end, 4)) ||
				    index_fits(table, digits, end, round_up(end, 8)));
}

/* Steps over one name and gives its tokens. From 6.1 a length of 128 or more takes two bytes. */
static const uint8_t *next_name(struct cursor *c, size_t *len)
{
	*len = cursor_u8(c);
	if (*len & 0x80)
		*len = (*len & 0x7f) | (size_t)cursor_u8(c) << 7;
	c->overrun |= !*len;
	return cursor_take(c, *len);
}

static bool names_fit(const struct kallsyms *table, size_t markers, size_t width)
{
	struct cursor c = { .data = table->image + table->names, .len = markers - table->names };
	size_t len;

	for (uint32_t i = 0; i < table->count && !c.overrun; i++) {
		if (i % MARKER_STRIDE == 0 &&
		    uint_at(table, markers + i / MARKER_STRIDE * width, width) != c.off)
			return false;
		next_name(&c, &len);
	}
	return !c.overrun && cursor_left(&c) < 8;
}

/* Where the markers would be, if their first and last agree with that; else 0. */
static size_t place_markers(const struct kallsyms *table, size_t order_width, size_t width,
			    size_t align)
{
	size_t order = order_width * table->count;
	size_t size = (table->count + MARKER_STRIDE - 1) / MARKER_STRIDE * width;
	size_t markers, last;

	if (table->token_table < table->names + 2UL * table->count + size + order + 2 * align)
		return 0;
	markers = round_down(round_down(table->token_table - order, align) - size, align);
	last = uint_at(table, markers + size - width, width);
	if (uint_at(table, markers, width) || last >= markers - table->names ||
	    markers - table->names - last > (size_t)MARKER_STRIDE * NAME_MAX_BYTES)
		return 0;
	return markers;
}

static bool count_fits(struct kallsyms *table, unsigned int *walks)
{
	static const struct {
		uint8_t align, marker_width, order_width;
	} shapes[] = { { 8, 4, 0 }, { 8, 4, 3 }, { 4, 4, 0 }, { 4, 4, 3 },
		       { 8, 8, 0 }, { 8, 4, 4 }, { 4, 4, 4 } };

	for (size_t i = 0; i < G_N_ELEMENTS(shapes) && *walks < MAX_WALKS; i++) {
		size_t align = shapes[i].align, width = shapes[i].marker_width, markers;

		table->names = table->count_at + align;
		if (table->count_at % align ||
		    uint_at(table, table->count_at, align) != table->count)
			continue;
		markers = place_markers(table, shapes[i].order_width, width, align);
		if (!markers ||
		    (table->count > MARKER_STRIDE && !uint_at(table, markers + width, 4)))
			continue;
		++*walks;
		table->names_end = markers;
		if (names_fit(table, markers, width))
			return true;
	}
	return false;
}

bool kallsyms_find_names(struct kallsyms *table)
{
	unsigned int walks = 0;

	for (size_t at = round_down(table->token_table, 4); at >= 4 && walks < MAX_WALKS;) {
		at -= 4;
		table->count_at = at;
		table->count = uint_at(table, at, 4);
		if (table->count >= MIN_SYMBOLS && table->count <= GUEST_SYMBOLS_MAX &&
		    count_fits(table, &walks))
			return true;
	}
	return false;
}

size_t kallsyms_end(const struct kallsyms *table)
{
	return table->index_end + (size_t)table->count * table->word + 32;
}

/* @text, of NAME_MAX_BYTES + 256, gets the type's letter and then the name. */
static void expand_name(const struct kallsyms *table, struct cursor *c, char *text)
{
	size_t len, used = 0;
	const uint8_t *tokens = next_name(c, &len);

	for (size_t i = 0; tokens && i < len && used < NAME_MAX_BYTES; i++) {
		const char *token = table->tokens[tokens[i]].text;

		for (unsigned int left = table->tokens[tokens[i]].len; left; left--)
			text[used++] = *token++;
	}
	text[used] = 0;
	text[used + 1] = 0;
}

static uint64_t address_of(const struct kallsyms *table, const struct addresses *list, uint32_t i)
{
	size_t at = list->at + 4UL * i;
	int32_t offset = uint_at(table, at, 4);
	uint64_t addr;

	if (list->encoding == ENCODING_ABSOLUTE)
		return uint_at(table, list->at + (size_t)table->word * i, table->word);
	if (list->encoding == ENCODING_RELATIVE)
		addr = list->base + (uint32_t)offset;
	else if (list->encoding == ENCODING_PERCPU)
		addr = offset >= 0 ? (uint64_t)offset : list->base - 1 - offset;
	else
		addr = table->gva + at + offset;
	return table->word == 4 ? (uint32_t)addr : addr;
}

/* Places the list before the count or after the index. */
static bool place_addresses(const struct kallsyms *table, bool after, struct addresses *list)
{
	size_t align = list->encoding == ENCODING_PLACE ? 4 : table->word;
	bool has_base = list->encoding == ENCODING_RELATIVE || list->encoding == ENCODING_PERCPU;
	size_t size =
		(size_t)table->count * (list->encoding == ENCODING_ABSOLUTE ? table->word : 4);
	size_t base_at, base_size = has_base ? table->word : 0;

	if (after) {
		list->at = round_up(table->index_end, align);
		base_at = round_up(list->at + size, table->word);
	} else if (table->count_at >= size + base_size + align) {
		base_at = table->count_at - base_size;
		list->at = round_down(base_at - size, align);
	} else {
		return false;
	}
	list->base = uint_at(table, base_at, base_size);
	return list->at + size <= table->len;
}

static bool names_anchor(const struct kallsyms *table, uint32_t index,
			 const struct kallsyms_anchor *anchor)
{
	struct cursor c = { .data = table->image, .len = table->names_end, .off = table->names };
	char text[NAME_MAX_BYTES + 258];
	size_t len;

	while (index--)
		next_name(&c, &len);
	expand_name(table, &c, text);
	return g_strv_contains(anchor->names, text + 1);
}

/* The right reading of the addresses is in order, and puts one of the anchor's names at it. */
static bool addresses_fit(const struct kallsyms *table, const struct addresses *list,
			  const struct kallsyms_anchor *anchor)
{
	uint32_t first = 0, aliases = 0;
	uint64_t last = 0;

	for (uint32_t i = 0; i < table->count; i++) {
		uint64_t addr = address_of(table, list, i);

		if (addr < last)
			return false;
		if (anchor->addr - addr <= anchor->slack && addr != last)
			aliases = 0;
		if (anchor->addr - addr <= anchor->slack && !aliases++)
			first = i;
		last = addr;
	}
	for (uint32_t i = 0; i < MIN(aliases, 16); i++)
		if (names_anchor(table, first + i, anchor))
			return true;
	return false;
}

static bool find_addresses(const struct kallsyms *table, const struct kallsyms_anchor *anchor,
			   struct addresses *list)
{
	for (int after = 0; after < 2; after++)
		for (list->encoding = 0; list->encoding < ENCODING_COUNT; list->encoding++)
			if (place_addresses(table, after, list) &&
			    addresses_fit(table, list, anchor))
				return true;
	return false;
}

bool kallsyms_decode(const struct kallsyms *table, const struct kallsyms_anchor *anchor,
		     const struct symbol_sink *sink, struct guestcc_canary *canaries)
{
	struct cursor c = { .data = table->image, .len = table->names_end, .off = table->names };
	char text[NAME_MAX_BYTES + 258];
	struct addresses list;

	if (!find_addresses(table, anchor, &list))
		return false;
	for (uint32_t i = 0; i < table->count; i++) {
		expand_name(table, &c, text);
		if (text[1])
			sink->add(sink->ctx, address_of(table, &list, i), text[0], text + 1, NULL);
	}
	/* Addresses from the midst of the text move with any change before them. */
	for (size_t i = 0; i < GUESTCC_CANARIES; i++) {
		size_t at = round_up(list.at + table->count * (1 + i), 8);

		canaries[i] = (struct guestcc_canary){ table->gva + at, uint_at(table, at, 8) };
	}
	return true;
}
