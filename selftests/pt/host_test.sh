#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traces of real executions on a host: guestcc, perf and the truth agree.

# shellcheck source=selftests/pt/lib.sh
. "$(dirname "$0")/lib.sh"

agree() {
	generate "$@"
	expect_truth guestcc -i t/host
	expect_truth perf -i t/host
	expect_as_perf -i t/host --itrace=be --ns -F "$ALL_FIELDS"
}

test_a_dynamic_program_with_its_libraries() {
	generate --steps 150000 'cat /proc/self/stat'
	expect_truth guestcc -i t/host
	expect_as_perf -i t/host --itrace=be --ns -F comm,tid,cpu,time,flags,ip,addr,dso
	guestcc script -i t/host --itrace=c >calls
	expect_match '=> .*@plt\+0x0 ' calls
}

test_processes_that_move_between_cpus() {
	agree --cpus 3 --copies 3 alpha beta
}

test_the_kernel_with_its_context_switches() {
	agree --kernel --cpus 2 --copies 2 --slice 300 alpha beta
}

test_cycle_accurate_time() {
	agree --cyc --kernel --cpus 2 --copies 2 alpha beta
}

test_returns_that_are_not_compressed_and_long_tnt() {
	agree --noretcomp --long-tnt alpha
}

test_overflows() {
	agree --overflow 1500 --cyc alpha beta
	expect_match 'code 7: Overflow packet' guestcc.out
}

test_transactions() {
	agree --tsx --slice 100 alpha
	expect_match 'tx abrt' guestcc.out
	expect_match 'jcc \(x\)' guestcc.out
	expect_as_perf -i t/host --itrace=x --ns -F+flags
}

test_32_bit_code() {
	need_32_bits
	agree narrow alpha
}

test_patched_kernel_text() {
	agree --kernel --poke alpha
	expect_match 'jmp .* static_key\+0x0 => .* static_key_on' guestcc.out
}

test_overlapping_snapshots() {
	generate --snapshot --copies 8 --psb-bytes 1000 alpha beta
	expect_truth guestcc -i t/host
	expect_truth perf -i t/host
	guestcc inject -i t/host -o copy
	expect_truth perf -i copy
}

test_snapshots_with_gaps_between_them() {
	generate --snapshot --gaps --copies 8 --psb-bytes 1000 alpha beta
	expect_as_perf -i t/host --itrace=be --ns -F "$ALL_FIELDS"
	expect_match 'code 8: Lost trace data' guestcc.out
}

test_buffers_for_each_thread_with_and_without_time() {
	local option tool

	for option in --cyc --timeless; do
		generate --per-thread "$option" alpha beta
		cut -d' ' -f2- t/truth | sort -s -k1,1 >wanted
		for tool in guestcc perf; do
			$tool script -i t/host --itrace=be -F tid,flags,ip,addr |
				sed -E 's/ +/ /g; s/^ //' | sort -s -k1,1 >got
			same_lines wanted got
		done
	done
}

test_each_letter_and_field_prints_what_perf_prints() {
	local options

	generate --cyc --copies 2 --slice 1000000 alpha beta
	for options in '' --call-trace --itrace=cr --itrace=r --itrace=i97i --itrace=i1us --itrace=i300t \
		--itrace=i50ig4 --itrace=qib --itrace=qqip '--itrace=ib -F+flags,+misc' \
		'--itrace=i1i -F ip,insn,insnlen' '--itrace=cr -F+callindent,+pid,-period'; do
		echo "$options"
		# shellcheck disable=SC2086 # several words
		perf script -i t/host $options >perf.out
		# shellcheck disable=SC2086
		guestcc script -i t/host $options >guestcc.out
		LINES_AT_LEAST=10 same_lines perf.out guestcc.out
	done
}

test_each_thread_keeps_its_stack() {
	generate --stacks --kernel --cpus 2 --copies 2 --slice 300 alpha beta
	expect_stacks -i t/host
}

test_an_interrupt_in_a_recursion_takes_no_frame() {
	generate --stacks --slice 10 alpha
	expect_stacks -i t/host
}

test_an_overflow_leaves_a_short_stack_and_no_old_frames() {
	generate --stacks --overflow 1500 alpha
	expect_stacks -i t/host
}

# More than a megabyte of trace is several chunks.
test_chunks_join_up_on_any_number_of_cores() {
	local options

	generate --no-truth --cyc --kernel --copies 120 alpha beta
	[[ $(stat -c %s t/host/data) -gt 1200000 ]] || fail "the trace is too short"
	for options in --itrace=be --itrace=i999ig --itrace=i2us; do
		perf script -i t/host --ns "$options" -F tid,time,period,ip | cksum >perf.sum
		guestcc script -i t/host --ns "$options" -F tid,time,period,ip | cksum >all.sum
		taskset -c 0 guestcc script -i t/host --ns "$options" -F tid,time,period,ip | cksum >one.sum
		expect_eq "$(cat one.sum)" "$(cat all.sum)"
		expect_eq "$(cat perf.sum)" "$(cat all.sum)"
	done
}

run_tests
