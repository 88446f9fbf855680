#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "guestcc record" as users meet it, on the tiny VMM. Runs inside an emulated host.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/kmod/tiny.sh
. "$(dirname "$0")/tiny.sh"

test_a_recording_is_private_ends_with_a_summary_and_keeps_the_one_before() {
	start_vm
	echo earlier >guestcc.data
	guestcc record -p "$VM" -d 0.5 2>log
	expect_match '[1-9][0-9]* samples \(0 guest user, [1-9][0-9]* guest kernel.* of 1 vCPU' log
	expect_eq earlier "$(cat guestcc.data.old)"
	expect_eq 600 "$(stat -c %a guestcc.data)"
}

test_progress_is_shown_only_on_a_terminal() {
	start_vm
	script -qec "guestcc record -p $VM -d 0.5" terminal >/dev/null
	expect_match 'samples, [0-9]+ lost. Ctrl-C' terminal
	guestcc record -p "$VM" -d 0.3 2>log
	expect_no_match Ctrl-C log
}

test_killing_the_vm_ends_the_recording_whole() {
	start_vm
	guestcc record -p "$VM" &
	await_samples
	kill -KILL "$VM"
	wait $!
	guestcc report >out 2>&1
	expect_no_match 'stops short' out
}

test_after_kill_9_of_the_collector_the_vm_runs_on_and_the_file_opens() {
	start_vm
	guestcc record -p "$VM" &
	await_samples
	kill -KILL "$(worker_of $!)" $!
	wait $! || true
	kill -0 "$VM"
	(($(stat_of samples) > 50))
}

test_when_only_the_first_process_is_killed_the_other_finishes_the_file() {
	start_vm
	guestcc record -p "$VM" 2>log &
	await_samples
	kill -KILL $!
	timeout 60 sh -c 'until grep -q wrote log; do sleep 0.2; done'
}

test_a_full_disk_is_named_and_leaves_a_file_that_opens() {
	local status=0

	start_vm cpuid
	mkdir small
	mount -t tmpfs -o size=8k tmpfs small
	timeout 120 guestcc record -p "$VM" -o small/full.data 2>log || status=$?
	cp small/full.data .
	umount small
	expect_eq 1 $status
	expect_match 'No space left' log
	(($(stat_of samples full.data) > 0))
	kill -0 "$VM"
}

test_rmmod_is_refused_while_recording_and_works_after_it() {
	start_vm
	guestcc record -p "$VM" &
	await_samples
	if rmmod guestcc; then
		fail "the module was unloaded under a session"
	fi
	kill -INT $!
	wait $!
	rmmod guestcc
	kill -0 "$VM"
	guestcc record -p "$VM" -d 0.1 -o flat.data 2>log || true
	insmod "$MODULE"
	expect_match 'module is not loaded.*guestcc doctor' log
	(($(stat_of samples) > 50))
}

test_a_module_built_for_another_kernel_says_so_and_does_not_load() {
	local status=0

	# The same layouts and symbol versions, as a sibling build has, but another version string.
	sed 's/#1 SMP/#7 SMP/' "$MODULE" >sibling.ko
	rmmod guestcc
	insmod sibling.ko || status=$?
	insmod "$MODULE"
	((status != 0))
	dmesg | tail -n 5 >log
	expect_match 'guestcc: built for .*#7 SMP.*run make' log
}

test_no_permission_gets_one_line() {
	start_vm
	expect_refusal 1 'no permission.*root' setpriv --reuid 1000 --clear-groups --inh-caps=+dac_read_search \
		--ambient-caps=+dac_read_search guestcc record -o /dev/null -p "$VM"
	expect_refusal 1 'needs CAP_PERFMON and CAP_SYS_PTRACE' \
		setpriv --bounding-set=-perfmon,-sys_admin guestcc record -p "$VM"
	expect_refusal 1 'needs CAP_PERFMON.*user namespace' unshare --map-root-user guestcc record -- "$TINY"
	[[ ! -e guestcc.data ]]
}

test_a_pid_that_is_no_vm_gets_one_line() {
	expect_refusal 1 'process 1 \(bash\) runs no KVM guest' guestcc record -p 1
	expect_refusal 1 'there is no process 99999' guestcc record -p 99999
	expect_refusal 1 'no VM is called web' guestcc record --vm web
	expect_refusal 1 'no program no-such-vmm' guestcc record -- no-such-vmm
}

test_an_event_that_cannot_be_used_gets_one_line() {
	start_vm
	expect_refusal 1 'cannot sample on cycles.*-e cpu-clock' guestcc record -p "$VM" -e cycles
	expect_refusal 1 'precise' guestcc record -p "$VM" -e cycles:pp
	expect_refusal 1 'no event page-faults' guestcc record -p "$VM" -e page-faults
}

test_an_empty_result_is_explained() {
	guestcc record -- true 2>log
	expect_match 'no vCPU ran' log
	start_vm
	kill -STOP "$VM"
	guestcc record -p "$VM" -d 0.3 2>log
	expect_match 'the VM was idle' log
}

test_a_launched_vmm_is_followed_into_a_pid_namespace_and_past_its_parent() {
	guestcc record -- sh -c "unshare --pid --fork $TINY spin 2 700 >/dev/null &" 2>log
	expect_match 'of 2 vCPUs' log
	(($(stat_of guest-kernel) > 100))
}

test_guest_code_names_the_stacks_with_no_symbol_file() {
	guestcc record --guest-code -- "$BUILD/selftests/kmod/guest_code"
	guestcc export -f folded | sort -k 2 -n | tail -n 1 >top
	expect_match '^guest_code;guest_main_\[k\];guest_work_\[k\];guest_spin_\[k\] [0-9]{3}' top
}

test_all_follows_vms_as_they_come_and_go() {
	start_vm
	guestcc record --all 2>log &
	recorder=$!
	await_samples
	kill -KILL "$VM"
	start_vm
	until guestcc report --stats --vm "$VM" 2>/dev/null | grep -qE '^samples: [0-9]{3}'; do
		sleep 0.5
	done
	kill -TERM $recorder
	wait $recorder
	expect_match 'of 2 vCPUs' log
}

test_the_worker_has_no_privileges_and_is_under_seccomp() {
	start_vm
	guestcc record -p "$VM" &
	await_samples
	cat "/proc/$(worker_of $!)/status" >status
	kill -INT $!
	expect_match '^Uid:\s+65533\s+65533\s+65533' status
	expect_match '^CapPrm:\s+0+$' status
	expect_match '^Seccomp:\s+2' status
	wait $!
}

run_tests
