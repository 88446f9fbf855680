# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Scenes in an arm64 guest, for checks/arm64.py.

scene_arm64_kernel() {
	need_guest
	work '/opt/kwork calls' '/opt/kwork faults' '/opt/kwork disk'
	record arm64_kernel
	stop_after 6
	rest
	guest_run 'cp /proc/kallsyms /tmp/kallsyms'
	guest_fetch kallsyms
}

scene_arm64_perf() {
	need_guest
	work '/opt/kwork calls'
	guest_run 'perf record -q -g -F 499 -e cpu-clock -p $! -o /tmp/perf.data -- sleep 10'
	record arm64_perf -F 499
	stop_after 10
	rest
	guest_run 'cp /proc/kallsyms /tmp/kallsyms'
	guest_fetch perf.data kallsyms
}

scene_arm64_programs() {
	need_guest
	guest_run 'sync; echo 3 >/proc/sys/vm/drop_caches'
	work "${PROGRAMS[@]:0:2}" '/usr/bin/xz -T1 </dev/vda' '/usr/bin/gzip </dev/urandom' /opt/signals
	record arm64_programs
	stop_after 8
	rest
}

scene_aarch32() {
	need_guest
	work /opt/aarch32-{gcc,apcs,clang,thumb}
	record aarch32
	stop_after 4
	rest
}
