#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # run_tests calls the function
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

test_clang_format_cppcheck_sparse_and_shellcheck_find_nothing() {
	env -u MAKEFLAGS make -s -C "$TOP" O="$BUILD" lint
}

run_tests
