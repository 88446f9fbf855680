# SPDX-License-Identifier: GPL-2.0
#
# A suite is a folder here. Its *_test.c become programs that link with the tool's library, its
# *_test.sh run as they are, and all print TAP. Its build.mk may add to:
#
#   SUITE_NEEDS  what to build before its tests run (SUITE being the folder's name)
#   SUITE_TESTS  more tests, as PROGRAM@ARGUMENT@ARGUMENT
#   INSIDE       test programs that only a script of the suite starts, in an emulator
#   LONG_TESTS   tests for "make test-long", and LONG_NEEDS, what they need
#   BENCHES      scripts for "make bench", and BENCH_NEEDS, what they need

SUITES ?= $(patsubst selftests/%/,%,$(wildcard selftests/*/))
HARNESS := $(shell scripts/cache-dir)/kselftest
TEST_CFLAGS := -Iselftests -isystem $(HARNESS) -Wno-missing-prototypes

include $(wildcard selftests/*/build.mk)

TEST_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard $(SUITES:%=selftests/%/*_test.c)))
TESTS := $(filter-out $(INSIDE) $(LONG_TESTS), \
	$(TEST_PROGRAMS) $(wildcard $(SUITES:%=selftests/%/*_test.sh)))
# These take longest, so they start first.
TESTS := $(foreach suite,$(SUITES),$($(suite)_TESTS)) $(TESTS)

$(HARNESS)/kselftest_harness.h:
	$(Q)scripts/fetch-harness $(@D)

$(O)/selftests/%.o: ALL_CFLAGS += $(TEST_CFLAGS)
$(patsubst %.c,$(O)/%.o,$(wildcard selftests/*/*_test.c)) lint: $(HARNESS)/kselftest_harness.h

$(O)/selftests/%: $(O)/selftests/%.o $(LIB)
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIB) $(ALL_LIBS)

tests: $(TOOL) $(TEST_PROGRAMS) $(foreach suite,$(SUITES),$($(suite)_NEEDS))

test: tests
	$(Q)BUILD=$(abspath $(O)) selftests/run $(TESTS)

test-long: tests $(filter $(O)/%,$(LONG_TESTS)) $(LONG_NEEDS)
	$(Q)BUILD=$(abspath $(O)) TEST_TIMEOUT=14400 selftests/run $(LONG_TESTS)

bench: $(TOOL) $(BENCH_NEEDS)
	$(Q)set -e; for bench in $(BENCHES); do BUILD=$(abspath $(O)) $$bench; done
