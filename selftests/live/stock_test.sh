#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An operator's questions about two stock guests, whose different kernels are at the same addresses.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/vm/guest.sh
. "$TOP/selftests/vm/guest.sh"

guest_start 6.1 --disk none --append nokaslr || exit
OLD=$GUEST_PID OLD_IN=$GUEST_IN OLD_OUT=$GUEST_OUT
guest_start 6.12 --append nokaslr || exit

old_run() {
	GUEST_PID=$OLD GUEST_IN=$OLD_IN GUEST_OUT=$OLD_OUT guest_run "$@"
}

# keep_busy COMMAND runs it in the newer guest until the test ends.
keep_busy() {
	guest_run "$* >/dev/null 2>&1 &"
	# shellcheck disable=SC2016 # for the guest's shell
	trap 'guest_run "kill \$!"' EXIT
}

test_list_gives_the_release_that_each_guest_gives() {
	guestcc list >out
	expect_match "^ *$OLD +debian-6.1 +qemu-system-x86_64 +1 .*% +$(old_run uname -r | tr + .)\$" out
	expect_match "^ *$GUEST_PID +debian-6.12 .*% +$(guest_run uname -r | tr + .)\$" out
}

test_an_idle_guest_says_so_and_dump_shows_where_it_halted() {
	# A guest is busy for a while after its boot.
	for _ in {1..15}; do
		guestcc record --vm debian-6.1 -d 2 -F 97
		guestcc report >out
		! grep -q 'is idle' out || break
	done
	expect_match '^debian-6.1 is idle' out
	for _ in {1..5}; do
		guestcc dump --vm debian-6.1 -F 97 >out
		! grep -q 'vCPU 0: halted' out || break
	done
	expect_match '^debian-6.1 .* vCPU 0: halted' out
	expect_match '^ +guest kernel +do_idle\+0x' out
}

test_a_guest_that_loops_on_port_io_shows_that_function_above_the_exit() {
	# Nothing is behind port 0x80, so each write goes out to QEMU.
	keep_busy "perl -e 'open P, q(>/dev/port); sysseek(P, 0x80, 0), syswrite(P, 0) while 1'"
	guestcc record --vm debian-6.12 -d 5 -F 200
	guestcc report >out
	expect_match '^ +[1-9][0-9.]+%  exit:port-io +write_port ' out
	expect_match '^perl;.*;vfs_write_\[k\];write_port_\[k\];exit:port-io_\[h\];.*kvm_.*_\[h\]' <(guestcc export)
}

test_a_guest_that_wakes_every_100_us_shows_halt_polling() {
	# The emulator stretches each halt, so the host must be willing to poll for longer.
	echo 20000000 >/sys/module/kvm/parameters/halt_poll_ns
	keep_busy "perl -e 'select undef, undef, undef, 0.0001 while 1'"
	guestcc record --vm debian-6.12 -d 5 -F 200
	echo 200000 >/sys/module/kvm/parameters/halt_poll_ns
	guestcc report >out
	guestcc report --stats >stats
	expect_match '^host-halt-poll: [1-9]' stats
	expect_match '^debian-6.12 +0( +[0-9.]+%){3} +([1-9][0-9]*\.[0-9]|0\.[1-9])% ' out
	expect_match 'do_idle_\[k\];.*;exit:hlt_\[h\];.*kvm_vcpu_halt_\[h\]' <(guestcc export)
}

# A name taken from the other kernel would not be that of the symbol at or before the address.
test_two_vms_at_the_same_addresses_keep_their_own_names() {
	local vm run work='dd if=/dev/zero of=/dev/null bs=1'

	keep_busy "$work"
	old_run "$work 2>/dev/null &"
	guestcc record --all -d 5 -F 100
	# shellcheck disable=SC2016 # for the guest's shell
	old_run 'kill $!'
	guestcc export >folded
	expect_no_match '^[^d]' folded
	for vm in debian-6.1:old_run debian-6.12:guest_run; do
		run=${vm#*:} vm=${vm%:*}
		expect_match "^$vm;dd;.*;ksys_(read|write)_\[k\]" folded
		guestcc script --vm "$vm" -F ip,sym,symoff,dso |
			sed -nE 's/^\t(ffffffff8[0-9a-f]+) (ksys_read|ksys_write|do_syscall_64)\+(.*) \(\[guest.*/\1 \2 \3/p' |
			sort -u >ours
		(($(wc -l <ours) >= 2))
		"$run" "grep -wE 'ksys_read|ksys_write|do_syscall_64' /proc/kallsyms" >truth
		while read -r addr name offset; do
			expect_match "^$(printf %x $((0x$addr - offset))) T $name\$" truth
		done <ours
	done
}

run_tests
