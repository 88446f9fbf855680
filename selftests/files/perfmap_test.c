// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "symbols/perfmap.h"

#define PARSE(tab, text) perfmap_parse(tab, text, sizeof(text) - 1)

static const char *name_at(const struct symtab *tab, uint64_t addr)
{
	struct symbol symbol;

	return symtab_find(tab, addr, &symbol) ? symbol.name : "";
}

TEST(lines_are_read_as_runtimes_write_them)
{
	struct symtab tab = {};

	PARSE(&tab,
	      "7F00 10 LazyCompile:*fib /a b.js:1\r\n\nnonsense\n0x0000000000008000 0x20 void A.run()\n");
	EXPECT_STREQ("LazyCompile:*fib /a b.js:1", name_at(&tab, 0x7f0f));
	EXPECT_STREQ("", name_at(&tab, 0x7f10));
	EXPECT_STREQ("void A.run()", name_at(&tab, 0x8000));
	symtab_release(&tab);
}

TEST(later_code_replaces_what_it_overlaps)
{
	struct symtab tab = {};

	PARSE(&tab, "1000 100 old\n2000 10 kept\n1080 10 new\n");
	EXPECT_STREQ("", name_at(&tab, 0x1000));
	EXPECT_STREQ("new", name_at(&tab, 0x1080));
	EXPECT_STREQ("kept", name_at(&tab, 0x2000));
	symtab_release(&tab);
}

TEST(a_line_with_a_part_missing_names_nothing)
{
	struct symtab tab = {};

	PARSE(&tab, "1000 10 cu\0\0t\n2000 10 whole\n3000 10 unfinis");
	EXPECT_STREQ("", name_at(&tab, 0x1000));
	EXPECT_STREQ("whole", name_at(&tab, 0x2000));
	EXPECT_STREQ("", name_at(&tab, 0x3000));
	symtab_release(&tab);
}

TEST_HARNESS_MAIN
