#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In an emulated host: the sideband of one stock guest, from perf inside it and from the host alone.

# shellcheck source=selftests/pt/lib.sh
. "$(dirname "$0")/../pt/lib.sh"
# shellcheck source=selftests/vm/guest.sh
. "$TOP/selftests/vm/guest.sh"

PINGPONG=$BUILD/guest/bin/pingpong

set -e
export HOME=$EXECUTIONS
mountpoint -q /sys/kernel/debug || mount -t debugfs debugfs /sys/kernel/debug
# The guest cannot measure its TSC in the emulator.
KHZ=$(awk '/^cpu MHz/ { printf "%d", $NF * 1000; exit }' /proc/cpuinfo)
guest_start 6.1 --append "no-kvmclock tsc_early_khz=$KHZ pti=on" -- -name debug-threads=on \
	-global virtio-blk-pci.ioeventfd=off -gdb "unix:$HOME/gdb,server=on,wait=off"
VCPU_TID=$(grep -l 'CPU 0/KVM' /proc/"$GUEST_PID"/task/*/comm | cut -d/ -f5)
TSC_OFFSET=$(cat /sys/kernel/debug/kvm/"$GUEST_PID"-*/vcpu0/tsc-offset)
set +e

test_a_guests_own_recording_is_injected_into_the_hosts() {
	local recorder

	# Without --synth the file has no names of threads.
	mkfifo go
	perf record -q -a -e cpu-clock -F 50 --switch-events --synth=no --no-bpf-event -B -N -o host.data \
		-- sh -c 'echo >go; exec sleep 600' &
	recorder=$!
	read -r <go
	guest_run 'cd /tmp && perf record -q -a -e cpu-clock -F 200 --switch-events --no-bpf-event -B -N' \
		"-o guest.data -- sh -c 'for i in 1 2 3; do head -c 300000 /dev/urandom | /usr/bin/gzip | wc; done'"
	kill -INT $recorder
	wait $recorder || true
	guest_fetch guest.data
	guestcc inject -i host.data -o both --guest-data "guest.data,$GUEST_PID,$TSC_OFFSET"

	set -- --show-switch-events --show-task-events -F comm,tid,event,ip
	perf script -i guest.data "$@" | tr -s ' ' | sed 's/^ //' | sort >wanted
	perf script -i both "$@" -F+machine_pid,+vcpu | tr -s ' ' >all
	sed -nE "s/^VM: ?$GUEST_PID VCPU:000 //p" all | sort >got
	same_lines wanted got
	expect_match 'gzip .*PERF_RECORD_SWITCH' got
	expect_match 'PERF_RECORD_COMM exec: gzip' got
	# On the host's clock, each of the guest's records falls where its vCPU's thread was running.
	perf script -i both --show-switch-events -F machine_pid,tid,time | awk -v vcpu="$VCPU_TID" '
		/^VM:/ { count[running == vcpu]++; next }
		/ IN / { running = $1 }
		END { print count[1] + 0, count[0] + 0; exit count[1] < 50 || count[0] }'
	perf script -i both -D | grep -E "tid: $VCPU_TID +machine_pid: $GUEST_PID +vcpu: 0"
}

test_a_host_without_pt_says_so() {
	expect_refusal 1 'no Intel PT; --pt needs an Intel CPU' guestcc record --pt -p "$GUEST_PID"
}

address_of() {
	awk -v name="$1" '$3 == name { print "0x" $1; exit }' symbols
}

# This perf steps the guest, once the collector has had time for a look at it.
fake_pt() {
	mount -t tmpfs tmpfs /sys/bus/event_source/devices
	mkdir /sys/bus/event_source/devices/intel_pt bin
	cat >bin/perf <<-END
		#!/bin/bash
		echo "\$*" >perf.arguments
		folder=\${!#}
		until [[ -e \${folder%/*}/program-3 ]]; do sleep 1; done
		sleep 3
		exec "$BUILD/selftests/ptrig/stepper" "\$folder" "$HOME/gdb" $GUEST_PID $VCPU_TID $TSC_OFFSET \\
			$(address_of entry_SYSCALL_64) $(address_of ping) $1 $(address_of pong) $2 >t/truth 2>steps
	END
	chmod +x bin/perf
}

# Each name and offset must lead, by the guest's own kallsyms or by nm, to the branch's address.
expect_names() {
	guestcc script -i trace --itrace=b -F ip,sym,symoff,dso >names
	expect_match ' (__GI_)?_*sched_yield\+0x.*libc.so.6' names
	grep -v -e libc.so.6 -e @plt -e '^ *0 ' names | sort -u | while read -r ip name _; do
		printf '%016x %s\n' $((0x$ip - ${name#*+})) "${name%+*}"
	done | sort -u >functions
	[[ $(wc -l <functions) -gt 20 ]] || fail "too few functions"
	expect_eq "" "$(awk '{ print $1, $3 }' symbols | sort | comm -13 - functions)"
	expect_match ' __switch_to$' functions
	expect_match ' ping$' functions
}

test_steps_of_a_guest_decode_with_the_hosts_sideband_alone() {
	local pinger ponger

	guest_run 'grep -i " [tw] " /proc/kallsyms >/tmp/symbols'
	guest_fetch symbols
	nm "$PINGPONG" >>symbols
	read -r pinger ponger < <(guest_run '/opt/pingpong >/tmp/pids & until [ -s /tmp/pids ]; do :; done; cat /tmp/pids')
	# The guest answers no more after this.
	echo "echo -1 >/proc/sys/kernel/sched_rt_runtime_us; kill -USR1 $pinger" >&"$GUEST_IN"
	mkdir t
	fake_pt "$pinger" "$ponger"
	PATH=$PWD/bin:$PATH guestcc record --pt -F 97 -d 300 -p "$GUEST_PID" -o trace || fail "$(cat steps)"
	umount /sys/bus/event_source/devices
	cat steps
	expect_match "^record --event=intel_pt// .*--kcore .*--pid=$GUEST_PID " perf.arguments

	LINES_AT_LEAST=100 expect_truth guestcc -i trace
	guestcc script -i trace 2>notices >/dev/null
	expect_eq "" "$(cat notices)"
	expect_names
	guestcc script -i trace --itrace=b --ns -F comm,pid,time >threads
	expect_eq "$pinger pinger $ponger ponger" "$(awk '{ print $2, $1 }' threads | sort -un | paste -sd' ')"
	expect_match "$(awk '{ print substr($4, 1, length($4) - 4) }' steps)" threads
	guestcc export -i trace --itrace=i1i -f folded >stacks
	expect_match '^pinger;ping;[^;]*sched_yield;entry_SYSCALL_64.*;do_sched_yield_\[k\];yield_task_rt_\[k\] ' stacks

	guestcc inject -i trace -o both
	perf --buildid-dir both/.debug script -i both --itrace=be -F "$BRANCH_FIELDS" | by_cpu >perf.out
	expect_no_match error perf.out
	# perf changes process at a time, not at an instruction: in the kernel only its addresses are exact.
	for tool in perf guestcc; do
		sed -E '/ ffff[0-9a-f]+ =>/s/(VCPU:000) [0-9]+/\1/' $tool.out >$tool.flow
	done
	same_lines guestcc.flow perf.flow
}

run_tests
