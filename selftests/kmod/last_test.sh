#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What leaves the emulated host changed for good, and so comes after all else, in this order.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/kmod/tiny.sh
. "$(dirname "$0")/tiny.sh"

# A session that outlives its VM holds nothing of KVM's.
test_1_kvm_can_be_unloaded_and_loaded_again_under_a_session() {
	echo 0 | tee /sys/devices/system/cpu/cpu[1-9]/online >/dev/null || true
	kill "$(pidof hold-keys)"
	mkfifo go
	guestcc record -- sh -c "$TINY spin 1 300; read line <go; $TINY spin 1 300" >pids 2>log &
	timeout 100 sh -c 'until [ -s pids ] && rmmod kvm_amd kvm 2>/dev/null; do sleep 0.5; done'
	insmod /run/modules/kvm.ko
	insmod /run/modules/kvm-amd.ko npt="$NPT"
	echo >go
	wait $!
	expect_match ' [0-9]{2,} guest kernel.* of 2 vCPUs' log
}

test_2_nothing_has_leaked() {
	[[ -e /sys/kernel/debug/kmemleak ]] || skip "this kernel has no kmemleak"
	rmmod guestcc
	sleep 6 # it reports nothing younger than five seconds
	echo scan >/sys/kernel/debug/kmemleak
	echo scan >/sys/kernel/debug/kmemleak
	cat /sys/kernel/debug/kmemleak >leaks
	insmod "$MODULE"
	expect_no_match 'unreferenced object' leaks
}

test_3_a_locked_down_host_is_refused() {
	mount -t securityfs securityfs /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	expect_refusal 1 'locked down' guestcc record -- "$TINY"
}

run_tests
