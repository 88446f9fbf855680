// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "base/cursor.h"
#include "base/scoped.h"
#include "profile/profile.h"

TEST(ids_are_dense_and_survive_growth)
{
	SCOPED(intern) set = {};

	for (int pass = 0; pass < 2; pass++)
		for (uint64_t key = 0; key < 100000; key++)
			ASSERT_EQ(key, intern_add(&set, &(uint64_t){ key << 40 }, 8));
	EXPECT_EQ(99999, set.last);
	EXPECT_EQ(777ULL << 40, *(const uint64_t *)intern_key(&set, 777, 8));
}

TEST(equal_strings_share_an_id_and_the_empty_one_is_zero)
{
	SCOPED(profile) profile = {};

	EXPECT_EQ(0, profile_add_string(&profile, ""));
	EXPECT_EQ(1, profile_add_string(&profile, "main"));
	EXPECT_EQ(2, profile_add_string(&profile, "exit"));
	EXPECT_EQ(1, profile_add_string(&profile, "main"));
	EXPECT_STREQ("exit", profile_string(&profile, 2));
}

TEST(a_cursor_stays_at_the_field_that_was_cut_short)
{
	const uint8_t bytes[] = { 7, 1, 0xff };
	struct cursor c = { .data = bytes, .len = sizeof(bytes) };

	EXPECT_EQ(0x107, cursor_le16(&c));
	EXPECT_EQ(0, cursor_le32(&c));
	EXPECT_EQ(0, cursor_u8(&c));
	EXPECT_TRUE(c.overrun);
	EXPECT_EQ(2, c.off);
}

TEST_HARNESS_MAIN
