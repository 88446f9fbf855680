#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Traces that enter guests, read directly and after inject, against the truth and stock perf.

# shellcheck source=selftests/pt/lib.sh
. "$(dirname "$0")/lib.sh"

ONE=(--guest-data "t/guest5000,5000")
TWO=("${ONE[@]}" --guest-data "t/guest6000,6000")

# Both ways give the truth, and leave ./both.
directly_and_injected() {
	expect_truth guestcc -i t/host "$@"
	guestcc inject -i t/host -o both "$@" 2>offsets
	expect_truth guestcc -i both
}

# perf switches host threads too early, so only the guests' lines are compared, but with their times.
perf_agrees() {
	perf script -i both --itrace=be-o -F "$BRANCH_FIELDS" | by_cpu |
		grep -e 'VM:.*=>' -e error >perf.out
	sort -s -k1,1 t/truth | grep VM: >wanted
	same_lines wanted perf.out
	for tool in perf guestcc; do
		$tool script -i both --itrace=b --ns -F "${ALL_FIELDS/sym,symoff,}" | by_cpu |
			grep 'VM:.*=>' >"$tool.out"
	done
	same_lines perf.out guestcc.out
}

test_two_vms_with_different_offsets() {
	generate --vms 2 --vcpus 2 --cpus 2 --copies 2 --slice 500 alpha beta
	directly_and_injected "${TWO[@]}"
	expect_match 'VMCS 0x1389: TSC offset 0xffffffa2de246000' offsets
	expect_match 'VMCS 0x1771: TSC offset 0x4607f5a5d000' offsets
	perf_agrees
}

test_a_vcpu_that_moves_between_cpus() {
	generate --vms 1 --vcpus 3 --cpus 2 --copies 2 --slice 300 alpha beta
	expect_eq 2 "$(grep 'VCPU:001' t/truth | cut -d' ' -f1 | sort -u | wc -l)"
	directly_and_injected "${ONE[@]}"
	perf_agrees
}

test_a_trace_that_starts_in_the_guest() {
	generate --vms 1 --start-in-guest --slice 300 --psb-bytes 300 --copies 3 alpha beta
	head -n 1 t/truth >first
	expect_match 'VM: 5000' first
	directly_and_injected "${ONE[@]}"
	perf_agrees
}

test_overflow_and_cycles_in_the_guest() {
	generate --vms 1 --cyc --overflow 2000 alpha beta
	directly_and_injected "${ONE[@]}"
	perf_agrees
	guestcc script -i both --itrace=e >errors
	expect_match 'machine_pid 5000 vcpu 0 cpu 0 pid 10[01] tid 10[01] .*Overflow' errors
}

test_guest_modules_are_followed_and_named() {
	generate --vms 1 alpha
	guestcc script -i t/host "${ONE[@]}" --itrace=c >calls
	expect_match 'do_syscall\+0xa \(.guest.kernel.kallsyms.\) => ffffffffc0000000 module_work\+0x0 \(.demo.\)' calls
}

test_a_32_bit_guest() {
	need_32_bits
	generate --vms 1 --copies 2 narrow
	directly_and_injected "${ONE[@]}"
	guestcc script -i both --itrace=b -F flags,ip,sym,addr >branches
	expect_match 'int .* system_call => +c1000008 syscall_entry' branches
}

test_guest_threads_and_host_threads_keep_their_own_stacks() {
	generate --stacks --vms 2 --vcpus 2 --cpus 2 --copies 2 --slice 200 alpha beta
	expect_stacks -i t/host "${TWO[@]}"
}

test_patched_guest_kernel_text() {
	generate --vms 1 --poke alpha
	directly_and_injected "${ONE[@]}"
	guestcc script -i both --itrace=b >branches
	expect_match 'static_key\+0x0 .* => .* static_key_on' branches
}

test_a_scaled_tsc() {
	generate --vms 1 --scale 0.75 --psb-bytes 500 --copies 2 alpha beta
	directly_and_injected "${ONE[@]}"
	expect_match 'scaled by 0\.7(4999|5000)' offsets
	perf_agrees
}

test_vcpu_threads_need_no_name() {
	generate --vms 1 --vcpus 3 --cpus 2 --copies 2 --slice 300 --thread-names worker alpha beta
	directly_and_injected "${ONE[@]}"
	perf_agrees
}

test_injected_records_have_the_hosts_cpu_and_samples_are_kept() {
	generate --vms 1 --vcpus 3 --cpus 2 --copies 2 --slice 300 alpha beta
	guestcc inject -i t/host -o both "${ONE[@]}"
	perf script -i t/guest5000 -F tid,ip | sort >wanted
	perf script -i both --no-itrace -F tid,ip | sort >got
	same_lines wanted got
	# Each sample was taken at an interrupt, which the truth has with its CPU and vCPU.
	awk '/VM:.* hw int/ { print $1, $2, $3, $4, $5, $8 }' t/truth | sort >interrupts
	perf script -i both --no-itrace -F machine_pid,vcpu,tid,cpu,ip | by_cpu | sort >got
	expect_eq "" "$(comm -13 interrupts got)"
}

test_a_missing_guest_program_is_not_taken_from_the_host() {
	cp "$PT/alpha" program
	generate --vms 1 "$PWD/program"
	cp "$PT/beta" program
	guestcc script -i t/host "${ONE[@]}" --itrace=be >branches 2>notices
	expect_match 'code is missing for .*/program of VM 5000, build id [0-9a-f]{40} \(.* is another build\)' notices
	expect_match 'machine_pid 5000 vcpu 0 .*Failed to get instruction' branches
	expect_no_match '/program\) =>' branches
	expect_match 'do_syscall.* => .* static_key' branches
	mkdir -p "mount/5000$PWD"
	cp "$PT/alpha" "mount/5000$PWD/program"
	expect_truth guestcc -i t/host "${ONE[@]}" --guestmount mount
	guestcc inject -i t/host -o both "${ONE[@]}" --guestmount mount
	rm -r mount
	expect_truth guestcc -i both
	perf --buildid-dir both/.debug script -i both --itrace=be -F ip,sym >branches
	expect_match ' descend$' branches
	expect_no_match error branches
}

test_a_guest_kernel_alone_by_each_option() {
	local options

	generate --vms 1 --slice 100000 alpha
	mkdir -p mount/5000
	cp -r t/guest5000/kcore_dir mount/5000/proc
	awk '/VM:/ && $(NF - 2) ~ /^ffff/ { print $(NF - 2), $NF }' t/truth >wanted
	for options in '--guestkallsyms t/guest5000/kcore_dir/kallsyms' '--guestmount mount' \
		"--guestvmlinux $PT/guest64 --guestmodules mount/5000/proc/modules"; do
		# shellcheck disable=SC2086 # several words
		guestcc script -i t/host $options --itrace=b -F comm,ip,addr,sym,dso >branches 2>notices
		awk '$1 == ":5001" && $2 ~ /^ffff/ { print $2, $6 }' branches >got
		same_lines wanted got
		expect_match 'module_work \(.demo.\)' branches
		expect_match 'processes of VM 5000 are unknown' notices
	done
}

test_guest_code() {
	generate --vms 1 --guest-code alpha
	guestcc script -i t/host --guest-code --guestkallsyms t/guest5000/kcore_dir/kallsyms --itrace=be \
		-F comm,ip,addr,sym >branches
	awk '/VM:/ { print $(NF - 2), $NF }' t/truth >wanted
	awk '$1 == "[guest/5000]" { print $2, $5 }' branches >got
	same_lines wanted got
	expect_match 'guest/5000. .* descend => .* mix' branches
}

test_processes_are_followed_by_cr3_through_pairs_and_reuse() {
	generate --sideband --vms 2 --cpus 2 --copies 4 --slice 500 --thread-names worker alpha beta
	directly_and_injected_by_cr3
}

test_the_sideband_gives_the_clock_of_a_trace_that_stays_in_the_guest() {
	generate --sideband --vms 1 --scale 1.5 --start-in-guest --slice 1000000 --copies 2 alpha beta
	directly_and_injected_by_cr3
}

# A switch record can place a change of CR3 only between two timing packets: user code is exact.
directly_and_injected_by_cr3() {
	expect_truth guestcc -i t/host
	guestcc inject -i t/host -o both
	perf script -i both --itrace=be -F "$BRANCH_FIELDS" | by_cpu >perf.all
	grep -E 'VM:.* [0-9a-f]{6} =>' wanted >user.wanted
	grep -E -e 'VM:.* [0-9a-f]{6} =>' -e error perf.all >user.got
	same_lines user.wanted user.got
}

test_correlation_changes_no_input_and_can_be_repeated() {
	generate --vms 1 --psb-bytes 500 alpha beta
	cksum t/*/data >before
	guestcc inject -i t/host -o once --vm-time-correlation
	guestcc inject -i once -o twice --vm-time-correlation 2>offsets
	expect_match 'TSC offset 0$' offsets
	cksum t/*/data | cmp before -
	cp -r t/host by-perf
	perf inject -i by-perf --vm-time-correlation --force
	for file in by-perf once twice; do
		guestcc script -i $file -D >$file.packets
	done
	same_lines by-perf.packets once.packets
	same_lines once.packets twice.packets
	expect_refusal 1 'give the right OFFSET' guestcc script -i once "${ONE[@]}"
	expect_truth guestcc -i once --guest-data t/guest5000,5000,0xffffffa2de246000
}

test_offsets_can_be_given_for_each_vmcs() {
	generate --vms 2 alpha
	guestcc inject -i t/host --vm-time-correlation='dry-run 0x10 0x20:0x1771,0x99' 2>offsets
	expect_match 'VMCS 0x1389: TSC offset 0x10$' offsets
	expect_match 'VMCS 0x1771: TSC offset 0x20$' offsets
	expect_refusal 2 'expected .dry-run' guestcc inject -i t/host --vm-time-correlation=12:
}

test_what_a_guests_recording_lacks_is_named_or_not_needed() {
	local lack

	for lack in 'clock:no-kvmclock' 'switches:-a --switch-events' 'kernel:as root, with --kcore' \
		'build-ids:--buildid-all' 'cpu:--sample-cpu'; do
		rm -rf t both
		generate --vms 1 --omit "${lack%%:*}" alpha beta
		guestcc inject -i t/host -o both "${ONE[@]}" 2>notices || true
		expect_match "t/guest5000 .*${lack#*:}" notices
	done
	rm -rf t both
	generate --vms 1 --omit identifier alpha beta
	directly_and_injected "${ONE[@]}"
	perf_agrees
}

test_inject_leaves_nothing_behind_when_it_fails() {
	generate --vms 1 alpha
	mkdir out
	expect_refusal 1 'no Intel PT timing from inside VM 7.*OFFSET' \
		guestcc inject -i t/host -o out/both --guest-data t/guest5000,7
	expect_refusal 1 'shows no vCPU thread of process 7' \
		guestcc inject -i t/host -o out/both --guest-data t/guest5000,7,0xffffffa2de246000
	truncate -s -400 t/guest5000/data
	guestcc inject -i t/host -o out/both "${ONE[@]}" 2>error && fail "a cut input was injected"
	expect_match 'guest5000.* offset 0x' error
	guestcc inject -i t/host -o t/host/data 2>error && fail "an input was replaced"
	expect_match 'inputs are never changed' error
	expect_eq "" "$(ls -A out)"
}

run_tests
