# SPDX-License-Identifier: GPL-2.0
# Each NAME_fuzz.c is a libFuzzer target, built with the whole library under ASan and UBSan.
# NAME_seeds.sh, if there is one, fills the folder that it is given with inputs to start from.

FUZZERS := $(patsubst selftests/fuzz/%_fuzz.c,%,$(wildcard selftests/fuzz/*_fuzz.c))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=undefined

.PHONY: fuzzers
fuzzers:
	$(Q)$(MAKE) --no-print-directory O=$(O)/fuzz CC=clang WERROR= LDFLAGS=-fsanitize=fuzzer \
		CFLAGS="-O1 -gline-tables-only -w $(SANITIZE) -fsanitize=fuzzer-no-link" \
		$(FUZZERS:%=$(O)/fuzz/selftests/fuzz/%_fuzz)

fuzz_NEEDS := fuzzers $(O)/selftests/learn/layouts_test
fuzz_TESTS := selftests/fuzz/run@4
LONG_TESTS += $(FUZZERS:%=selftests/fuzz/run@600@%)
fuzz_NEEDS += $(O)/selftests/cli/mkrecording
