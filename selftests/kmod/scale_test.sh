#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ten times the usual number of vCPUs and of VMs. Runs inside an emulated host.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/kmod/tiny.sh
. "$(dirname "$0")/tiny.sh"

# Records all VMs for a while, and prints the worker's peak in KiB.
record_all() {
	guestcc record --all -F 199 2>log &
	await_samples
	sleep "$1"
	awk '/^VmHWM/ { print $2 }' "/proc/$(worker_of $!)/status"
	kill -TERM $!
	wait $!
	tail -n 1 log >&2
}

test_each_of_64_vcpus_is_seen() {
	start_vm spin 64
	record_all 6
	expect_eq 64 "$(guestcc script -F vcpu -G | sort -u | wc -l)"
	expect_eq 0 "$(stat_of lost-ring-full)"
}

test_each_of_50_vms_is_seen_in_no_more_than_ten_times_the_memory_of_5() {
	local count few many

	for count in {1..50}; do
		start_vm
		[[ $count != 5 ]] || few=$(record_all 2)
		# Those that already spin would make starting the rest take minutes.
		((count < 5)) || kill -STOP "${VMS[@]}"
	done
	rm guestcc.data
	kill -CONT "${VMS[@]}"
	many=$(record_all 10)
	echo "5 VMs: $few KiB, 50 VMs: $many KiB"
	expect_eq 50 "$(guestcc script -F machine_pid -G | sort -u | wc -l)"
	((many <= 10 * few))
}

run_tests
