// SPDX-License-Identifier: GPL-2.0
/* The kallsyms layouts that Debian 12 does not ship, laid out as each version's generator does. */
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "guest/kallsyms.h"
#include "learn/flat.h"

#define SYMBOLS 601
#define ANCHOR 234
#define CODE_BYTES 300000
#define LONG_NAME 77

FIXTURE(layout){};

FIXTURE_VARIANT(layout)
{
	enum {
		ABSOLUTE,
		RELATIVE,
		PERCPU,
		PLACE
	} encoding;
	unsigned int word, align;
	unsigned int count_size; /* and that of a marker */
	unsigned int order_size;
	bool addresses_last, long_names;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(layout, linux_4_19)		{ PERCPU, 8, 8, 8 };
FIXTURE_VARIANT_ADD(layout, linux_4_19_absolute)	{ ABSOLUTE, 8, 8, 8 };
FIXTURE_VARIANT_ADD(layout, linux_4_19_i386)	{ RELATIVE, 4, 4, 4 };
FIXTURE_VARIANT_ADD(layout, linux_5_10)		{ PERCPU, 8, 8, 4 };
FIXTURE_VARIANT_ADD(layout, linux_6_2_rc)	{ PERCPU, 8, 8, 4, 4, false, true };
FIXTURE_VARIANT_ADD(layout, linux_6_2)		{ PERCPU, 8, 8, 4, 3, false, true };
FIXTURE_VARIANT_ADD(layout, linux_6_4_i386)	{ RELATIVE, 4, 4, 4, 3, true, true };
FIXTURE_VARIANT_ADD(layout, linux_6_15)		{ RELATIVE, 8, 8, 4, 3, true, true };
FIXTURE_VARIANT_ADD(layout, linux_7_0)		{ PLACE, 8, 4, 4, 3, true, true };
FIXTURE_VARIANT_ADD(layout, linux_7_0_i386)	{ ABSOLUTE, 4, 4, 4, 3, true, true };
/* clang-format on */

FIXTURE_SETUP(layout)
{
}

FIXTURE_TEARDOWN(layout)
{
}

typedef const FIXTURE_VARIANT(layout) layout;

static uint64_t text_of(layout *l)
{
	return l->word == 8 ? 0xffffffff9a200000 : 0xc1000000;
}

static uint64_t address_of(layout *l, int i)
{
	return l->encoding == PERCPU && i < 9 ? i * 64UL : text_of(l) + i * 48UL;
}

/* With its type in front. */
static char *name_of(layout *l, int i)
{
	if (i == LONG_NAME && l->long_names)
		return g_strdup_printf("t_R%0300d", 5);
	return i == ANCHOR ? g_strdup("Tdivide_error") : g_strdup_printf("tfunction_%d", i);
}

static void put(GByteArray *image, uint64_t value, size_t size)
{
	g_byte_array_append(image, (const uint8_t *)&value, size);
}

static void label(GByteArray *image, layout *l)
{
	while (image->len % l->align)
		put(image, 0, 1);
}

static void put_addresses(GByteArray *image, layout *l)
{
	label(image, l);
	for (int i = 0; i < SYMBOLS; i++) {
		uint64_t addr = address_of(l, i), base = text_of(l);

		if (l->encoding == ABSOLUTE)
			put(image, addr, l->word);
		else if (l->encoding == PLACE)
			put(image, addr - (base + image->len), 4);
		else
			put(image,
			    l->encoding == RELATIVE ? addr - base :
			    addr < base		    ? addr :
						      base - addr - 1,
			    4);
	}
	label(image, l);
	if (l->encoding == RELATIVE || l->encoding == PERCPU)
		put(image, text_of(l), l->word);
}

/* Token 1 stands for "function_"; a printable byte stands for itself. */
static void put_name(GByteArray *image, const char *name)
{
	g_autoptr(GString) tokens = g_string_new(name);

	g_string_replace(tokens, "function_", "\1", 0);
	if (tokens->len < 128)
		put(image, tokens->len, 1);
	else
		put(image, (tokens->len & 127) | 128 | tokens->len >> 7 << 8, 2);
	g_byte_array_append(image, (const uint8_t *)tokens->str, tokens->len);
}

static void put_tokens(GByteArray *image, layout *l)
{
	uint16_t index[256];
	guint start;

	label(image, l);
	start = image->len;
	for (int i = 0; i < 256; i++) {
		const char own[] = { i, 0 }, *text = i == 1		? "function_" :
						     g_ascii_isgraph(i) ? own :
									  "xy";

		index[i] = image->len - start;
		g_byte_array_append(image, (const uint8_t *)text, strlen(text) + 1);
	}
	label(image, l);
	g_byte_array_append(image, (const uint8_t *)index, sizeof(index));
}

static void put_order(GByteArray *image, layout *l)
{
	label(image, l);
	for (int i = 0; i < SYMBOLS; i++)
		put(image, GUINT32_TO_BE(i * 7 % SYMBOLS) >> 8, l->order_size);
}

/* Code, a false start of a token table, and the tables. */
static GByteArray *make_image(layout *l)
{
	GByteArray *image = g_byte_array_new();
	uint32_t markers[SYMBOLS / 256 + 1], names;

	for (int i = 0; i < CODE_BYTES; i++)
		put(image, i * 2654435761U >> 13, 1);
	for (char digit = '0'; digit <= '9'; digit++)
		put(image, digit, 2);
	if (!l->addresses_last)
		put_addresses(image, l);
	label(image, l);
	put(image, SYMBOLS, l->count_size);
	label(image, l);
	names = image->len;
	for (int i = 0; i < SYMBOLS; i++) {
		g_autofree char *name = name_of(l, i);

		if (i % 256 == 0)
			markers[i / 256] = image->len - names;
		put_name(image, name);
	}
	label(image, l);
	for (size_t i = 0; i < G_N_ELEMENTS(markers); i++)
		put(image, markers[i], l->count_size);
	if (!l->addresses_last)
		put_order(image, l);
	put_tokens(image, l);
	if (l->addresses_last) {
		put_addresses(image, l);
		put_order(image, l);
	}
	return image;
}

struct check {
	layout *layout;
	int given, right;
};

static void check_symbol(void *ctx, uint64_t addr, char type, const char *name, const char *module)
{
	struct check *check = ctx;
	g_autofree char *wanted = name_of(check->layout, check->given);

	check->right += addr == address_of(check->layout, check->given) && type == *wanted &&
			!strcmp(name, wanted + 1);
	check->given++;
}

static int read_image(const GByteArray *image, uint64_t anchor, struct check *check)
{
	const struct kallsyms_anchor wanted = { anchor,
						(const char *const[]){ "divide_error", NULL } };
	struct guestcc_canary canaries[GUESTCC_CANARIES];
	SCOPED(flat_ram) flat = {};
	struct guest_space space;
	struct error err;

	flat_ram_init(&flat, image->data, text_of(check->layout), image->len);
	guest_space_init(&space, &flat.ram, &(struct guestcc_paging){ 0 }, check->layout->word);
	return guest_kallsyms_read(&space, &wanted, &(struct symbol_sink){ check_symbol, check },
				   canaries, &err);
}

TEST_F(layout, every_symbol_comes_back)
{
	g_autoptr(GByteArray) image = make_image(variant);
	g_autofree char *seed = g_strdup_printf("%s/%u", getenv("SAVE_IMAGES") ?: "", image->len);
	struct check check = { variant };

	/* For the fuzzer, without the code and the false start. */
	if (getenv("SAVE_IMAGES"))
		g_file_set_contents(seed, (char *)image->data + CODE_BYTES + 16,
				    image->len - CODE_BYTES - 16, NULL);
	EXPECT_EQ(0, read_image(image, address_of(variant, ANCHOR), &check));
	EXPECT_EQ(SYMBOLS, check.given);
	EXPECT_EQ(SYMBOLS, check.right);
}

TEST_F(layout, a_table_that_does_not_put_the_handler_at_the_vector_gives_nothing)
{
	g_autoptr(GByteArray) image = make_image(variant);
	struct check check = { variant };

	EXPECT_NE(0, read_image(image, address_of(variant, ANCHOR + 1), &check));
	EXPECT_EQ(0, check.given);
}

TEST_HARNESS_MAIN
