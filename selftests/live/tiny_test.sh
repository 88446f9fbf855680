#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# list, top, dump, doctor, rotation and sampling without the module, on the tiny VMM.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

clean_up() {
	kill -KILL "${VMS[@]}" 2>/dev/null || true
	[[ ! -S tmux ]] || screen kill-server
	[[ -e /sys/module/guestcc ]] || insmod "$MODULE"
}

# start_vm [ARGUMENT...] sets VM to the pid of a tiny VMM, which is ended with the test.
start_vm() {
	read -r VM < <(exec "$BUILD/selftests/kmod/tinyvmm" "${@:-spin}")
	VMS+=("$VM")
	trap clean_up EXIT
}

# stat_of NAME FILE
stat_of() {
	guestcc report --stats -i "$2" 2>/dev/null | sed -n "s/^$1: //p"
}

screen() {
	tmux -u -S tmux -f /dev/null "$@"
}

await_screen() {
	local deadline=$((SECONDS + 40))

	until screen capture-pane -p >pane && grep -qE -- "$1" pane; do
		((SECONDS < deadline)) || fail "no '$1' on the screen: $(cat pane)"
		sleep 0.3
	done
}

test_list_shows_each_vm_with_its_vcpus() {
	expect_refusal 0 'no process runs a KVM guest' guestcc list
	start_vm spin 2
	guestcc list >out
	expect_match "^ *$VM +tinyvmm +tinyvmm +2 +[1-9][0-9]+% +-\$" out
	expect_eq tinyvmm "$(guestcc list -q)"
}

test_top_switches_views_shows_callers_and_puts_the_terminal_back() {
	start_vm
	screen new-session -d -x 100 -y 30 "guestcc top -d 0.5 -F 200; echo status \$?; stty -a; sleep 60"
	await_screen '[0-9]%  guest kernel +0x[0-9a-f]+'
	await_screen '^tinyvmm +0 +0.0% +[0-9]{2,3}\.'
	screen send-keys Enter
	await_screen 'called by .*guest kernel'
	screen send-keys c
	await_screen '100.00%  vCPU 0'
	screen send-keys v
	await_screen '100.00%  tinyvmm'
	screen resize-window -x 40 -y 8
	screen send-keys p
	await_screen '100.00%  \[unknown\]'
	screen resize-window -x 100 -y 30
	screen send-keys q
	await_screen 'status 0'
	await_screen ' icanon .* echo '
}

test_top_prints_when_it_has_no_terminal() {
	start_vm
	guestcc top -p "$VM" -d 0.3 --count 2 --by vm >out
	expect_eq 2 "$(grep -c '100.00%  tinyvmm' out)"
}

test_dump_shows_the_stack_of_each_vcpu() {
	start_vm spin 2
	guestcc dump -p "$VM" >out
	expect_match "^tinyvmm \(pid $VM\), vCPU 0: " out
	expect_match "^tinyvmm \(pid $VM\), vCPU 1: " out
	(($(grep -c '^    guest kernel  0x' out) > 4)) || fail "no stacks: $(cat out)"
}

test_a_guest_that_loops_on_port_io_shows_above_the_exit() {
	start_vm io
	guestcc record -p "$VM" -d 1.5
	guestcc report >out
	expect_match '%  exit:port-io +0x[0-9a-f]+ \(100%\)' out
	expect_match 'of the time the (host handles its exits|VMM works for it)' out
	expect_match '^tinyvmm;(0x[0-9a-f]+_\[k\];)+exit:port-io_\[h\];.*kvm_arch_vcpu_ioctl_run_\[h\]' <(guestcc export)
}

test_rotation_loses_no_sample_and_keeps_only_the_newest_files() {
	local sum=0 file

	start_vm
	guestcc record --all --rotate 0.5 -d 2 -o fleet 2>log
	for file in fleet.*; do
		[[ $file =~ ^fleet\.[0-9]{8}T[0-9]{6}\.[0-9]{3}Z$ && $(stat -c %a "$file") = 600 ]]
		expect_no_match 'stops short' <(guestcc report -i "$file")
		sum=$((sum + $(stat_of samples "$file")))
	done
	(($(compgen -G 'fleet.*' | wc -l) >= 2))
	expect_match "^guestcc: $sum samples" log
	touch fleet.notes
	guestcc record --all --rotate 0.3 -d 1.5 --keep 2 -o fleet
	expect_eq 2 "$(compgen -G 'fleet.*Z' | wc -l)"
	[[ -e fleet.notes && ! -e $file ]]
}

test_rotation_writes_pprof_if_asked() {
	start_vm
	guestcc record --all --rotate 0.5 -d 1.2 --pprof -o fleet
	(($(compgen -G 'fleet.*Z.pb.gz' | wc -l) >= 2))
	zcat fleet.*Z.pb.gz >plain
	expect_match 'tinyvmm' plain
	expect_match '0x[0-9a-f]+_\[k\]' plain
}

test_without_the_module_samples_are_flat_and_the_report_says_why() {
	local leaf

	start_vm
	guestcc record -p "$VM" -d 0.5 -o whole.data
	leaf=$(guestcc report -i whole.data -n 1 | awk '/%  guest kernel/ { print $NF }')
	rmmod guestcc
	guestcc record -p "$VM" -d 1.2 2>log
	expect_match 'module is not loaded, so each sample is one address' log
	(($(stat_of guest-kernel guestcc.data) > 50))
	expect_match "^tinyvmm;${leaf}_\[k\] " <(guestcc export)
	guestcc report >out
	expect_match '^tinyvmm +0 +0.0% +[0-9]{2,3}\.' out
	expect_match '^Note: the module is not loaded' out
	guestcc record --all --rotate 0.3 -d 1 -o fleet
	(($(compgen -G 'fleet.*Z' | wc -l) >= 2))
}

test_doctor_gives_the_cure_for_each_fault() {
	trap clean_up EXIT
	guestcc doctor >out
	expect_match '^ok +module +loaded' out
	expect_match '^note +Intel PT +absent' out
	guestcc doctor -m "$MODULE" >out
	sed 's/vermagic=6/vermagic=5/' "$MODULE" >other.ko
	guestcc doctor -m other.ko >out && fail "another kernel's module passed"
	expect_match '^FAIL +module +other.ko was built for 5\..*run make' out
	setpriv --reuid 1000 --clear-groups --inh-caps=+dac_read_search --ambient-caps=+dac_read_search \
		guestcc doctor >out && fail "a user passed"
	expect_match '^FAIL +permissions .*sudo' out
	rmmod guestcc
	# shellcheck disable=SC2016 # for the inner shell
	unshare -m bash -c 'mount -t tmpfs none /sys/firmware && mkdir -p /sys/firmware/efi/efivars &&
		printf "\6\0\0\0\1" >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
		guestcc doctor -m "$MODULE"' >out && fail "no module passed"
	expect_match '^FAIL +module +not loaded; run: insmod /' out
	expect_match '^note +Secure Boot +on, .*mokutil' out
}

# Last by name, for a kernel cannot be unlocked.
test_z_doctor_sees_lockdown() {
	mount -t securityfs none /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	guestcc doctor >out && fail "a locked-down host passed"
	expect_match '^FAIL +lockdown +confidentiality' out
}

run_tests
