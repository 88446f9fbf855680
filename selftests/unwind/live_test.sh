#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The unwinder and the rules from .eh_frame, on this machine's own processes.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

HERE=$BUILD/selftests/unwind

# expect_whole STACKS COMPARE_ARGUMENTS...: at least so many, 99% of them whole, and none wrong.
expect_whole() {
	local stacks whole different

	timeout 120 "$HERE/compare" "${@:2}" >counts 2>details
	read -r stacks whole EQUAL different SIGNALLED <counts
	echo "$stacks stacks, $whole whole, $different wrong"
	head -n 20 details
	((stacks >= $1 && whole * 100 >= stacks * 99 && different == 0))
}

expect_equal() {
	expect_whole "$@"
	((EQUAL * 100 >= $1 * 99))
}

test_each_instruction_of_stubs_signals_vdso_and_realigned_frames_64() {
	expect_whole 2000 step "$HERE/tour64"
	((SIGNALLED > 100))
}

test_each_instruction_of_stubs_signals_vdso_and_realigned_frames_32() {
	expect_whole 2000 step "$HERE/tour32"
	((SIGNALLED > 100))
}

test_python() {
	expect_equal 300 300 /usr/bin/python3 -c 'while True: sorted(map(str, range(9999)), key=lambda s: hash(s))'
}

test_perl() {
	# shellcheck disable=SC2016 # perl's variables
	expect_equal 300 300 /usr/bin/perl -e 'while (1) { my @a = sort { $a cmp $b } map { s/1/x/gr } 1..9999 }'
}

test_xz() {
	expect_equal 300 300 /usr/bin/xz -c /dev/urandom --force
}

test_gzip() {
	head -c 40M /dev/urandom >input
	expect_equal 300 300 /usr/bin/gzip -c input input input input input input input input
}

test_cxx_threads() {
	expect_equal 600 200 "$HERE/threads"
}

run_tests
