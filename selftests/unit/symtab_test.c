// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "symbols/demangle.h"
#include "symbols/symtab.h"

static const char *name_at(const struct symtab *tab, uint64_t addr)
{
	struct symbol found = { .name = "" };

	symtab_find(tab, addr, &found);
	return found.name;
}

TEST(a_label_or_an_inner_function_does_not_hide_the_rest_of_a_function)
{
	SCOPED(symtab) tab = {};

	symtab_add(&tab, &(struct symbol){ 0x120, 0x10, "inner", .rank = SYMBOL_LOCAL });
	symtab_add(&tab, &(struct symbol){ 0x110, 0, "label", .rank = SYMBOL_LABEL });
	symtab_add(&tab, &(struct symbol){ 0x100, 0x100, "outer", .rank = SYMBOL_GLOBAL });
	symtab_finish(&tab);
	EXPECT_STREQ("", name_at(&tab, 0xff));
	EXPECT_STREQ("outer", name_at(&tab, 0x111));
	EXPECT_STREQ("inner", name_at(&tab, 0x12f));
	EXPECT_STREQ("outer", name_at(&tab, 0x1ff));
	EXPECT_STREQ("", name_at(&tab, 0x200));
}

TEST(the_best_alias_names_code_and_the_others_keep_their_addresses)
{
	SCOPED(symtab) tab = {};
	uint64_t addr = 0;

	symtab_add_kallsym(&tab, 0x1000, 'T', "__memcpy", NULL);
	symtab_add_kallsym(&tab, 0x1000, 'W', "weak_memcpy", NULL);
	symtab_add_kallsym(&tab, 0x1000, 'T', "memcpy", NULL);
	symtab_add_kallsym(&tab, 0x1040, 'D', "data", NULL);
	symtab_finish(&tab);
	EXPECT_STREQ("memcpy", name_at(&tab, 0x103f));
	EXPECT_STREQ("", name_at(&tab, 0x1040));
	EXPECT_TRUE(symtab_address_of(&tab, "__memcpy", &addr) && addr == 0x1000);
	EXPECT_TRUE(symtab_address_of(&tab, "data", &addr) && addr == 0x1040);
}

TEST(a_name_that_expands_without_bound_stays_mangled)
{
	/* Each argument is a pair of the one before, so the text doubles 30 times. */
	g_autoptr(GString) name = g_string_new("_Z1fI1AIiiE");
	char buf[DEMANGLED_MAX];

	for (int i = 0; i < 30; i++) {
		char last = "123456789ABCDEFGHIJKLMNOPQRSTUV"[i];
		g_autofree char *whole = g_strconcat(name->str, "Evv", NULL);

		if (i == 1)
			EXPECT_STREQ("f<A<int, int>, A<A<int, int>, A<int, int> > >",
				     demangle(whole, buf));
		g_string_append_printf(name, "S0_IS%c_S%c_E", last, last);
	}
	g_string_append(name, "Evv");
	EXPECT_STREQ(name->str, demangle(name->str, buf));
}

TEST_HARNESS_MAIN
