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

TEST(a_trie_numbers_its_nodes_as_a_set_of_their_keys_does)
{
	SCOPED(intern) set = {};
	SCOPED(trie) trie = {};

	srand48(1);
	for (int i = 0; i < 200000; i++) {
		uint32_t key[2] = { lrand48() % (MIN(set.last, 5000) + 1), lrand48() % 8 };
		uint32_t id = intern_add(&set, key, sizeof(key));

		ASSERT_EQ(id, trie_add(&trie, key[0], key[1]));
		ASSERT_EQ(0, memcmp(key, trie_key(&trie, id), sizeof(key)));
	}
	EXPECT_GT(trie.last, 30000);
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
