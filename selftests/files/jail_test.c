// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <kselftest_harness.h>

#include "base/jail.h"

static void obey(void *ctx, const void *question, GByteArray *answer)
{
	uint8_t result = 0;

	if (!strcmp(question, "crash"))
		abort();
	while (!strcmp(question, "hang"))
		pause();
	if (!strcmp(question, "flood"))
		g_byte_array_set_size(answer, JAIL_ANSWER_MAX);
	if (!strcmp(question, "grow")) {
		g_autofree void *gigabytes = g_try_malloc(2UL << 30);

		result = !!gigabytes;
	}
	if (!strcmp(question, "descriptor"))
		result = fcntl(*(int *)ctx, F_GETFD) >= 0;
	g_byte_array_append(answer, &result, 1);
}

/* The answer's byte, or -1. */
static int ask(struct jail *jail, const char *question, int timeout_ms)
{
	g_autoptr(GByteArray) answer = jail_ask(jail, question, strlen(question) + 1, timeout_ms);

	return answer ? answer->data[0] : -1;
}

TEST(a_child_that_crashes_hangs_or_floods_costs_one_answer)
{
	const char *const questions[] = { "crash", "hang", "flood" };
	struct jail jail = {};

	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, jail_start(&jail, obey, NULL, NULL, 0));
		EXPECT_EQ(0, ask(&jail, "nothing", 20000));
		EXPECT_EQ(-1, ask(&jail, questions[i], 200));
		EXPECT_EQ(0, jail.pid);
		EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
	}
}

TEST(a_child_cannot_take_gigabytes)
{
	struct jail jail = {};

	ASSERT_EQ(0, jail_start(&jail, obey, NULL, NULL, 0));
	EXPECT_EQ(0, ask(&jail, "grow", 20000));
	jail_release(&jail);
}

TEST(a_child_keeps_only_the_descriptors_named)
{
	int fd = dup(1);

	for (int kept = 0; kept < 2; kept++) {
		struct jail jail = {};

		ASSERT_EQ(0, jail_start(&jail, obey, &fd, &fd, kept));
		EXPECT_EQ(kept, ask(&jail, "descriptor", 20000));
		jail_release(&jail);
	}
	close(fd);
}

TEST_HARNESS_MAIN
