#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a sample costs a guest, in instructions, beside perf inside it. Usage: sampling.sh [CASE...]
#
# The emulated host has one CPU on which an instruction takes a nanosecond. A guest that times a
# fixed piece of work therefore sees all that profiling took from it: exit, module and collector.
# shellcheck disable=SC2016,SC2317 # the guest's shell expands; the cases are called by name
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
BUILD=${BUILD:-$here/../../build}
[[ $# != 0 ]] || set -- frames kernel tables top worst
if [[ ! ${MODULE:-} ]]; then
	# Counting instructions, QEMU 7.2 now and then lets an interrupt into a guest that has them off,
	# which hangs it.
	for name; do
		for attempt in 1 2 3 4; do
			((attempt < 4))
			! "$here/../vm/host" --icount --append transparent_hugepage=never --timeout "${BENCH_TIMEOUT:-400}" \
				--out "$BUILD/out/bench-$name" -- "$here/sampling.sh" "$name" || break
		done
	done
	exit
fi
# shellcheck source=selftests/vm/guest.sh
. "$here/../vm/guest.sh"

HZ=4000
GUEST_TIMEOUT=100000

# timed COMMAND: its nanoseconds, after a wait for whatever was started before.
timed() {
	guest_run "sleep 0.3; $1"
}

# per_sample NANOSECONDS, against $alone
per_sample() {
	echo $((($1 - alone) * (1000000000 / HZ) / $1))
}

# settle WORK boots a guest, lets its background work end, and sets $alone.
settle() {
	[[ ! ${GUEST_PID:-} ]] || guest_stop 2>/dev/null
	guest_start 6.12-cloud --append mitigations=off
	sleep 10
	timed "$1" >/dev/null
	alone=$(timed "$1")
}

# compare TITLE WORK PERF-OPTIONS GUESTCC-OPTIONS
compare() {
	local idle theirs their_bytes ours stats

	# Without paravirtual EOI each of perf's samples would cost an exit more; ours do not.
	GUEST_CPU=host settle "$2"
	idle=$(per_sample "$(timed "$2")")
	theirs=$(per_sample "$(timed "perf record -q -B -e cpu-clock -F $HZ $3 -o /tmp/perf.data $2")")
	their_bytes=$(guest_run 'stat -c %s /tmp/perf.data')
	settle "$2"
	# shellcheck disable=SC2086 # options
	guestcc record -p "$GUEST_PID" -F $HZ $4 -o /dev/shm/bench.data 2>/dev/null &
	sleep 0.5
	# The first run pays for what is done once: reading files, and naming what the host does.
	ours=$(per_sample "$(for _ in 1 2; do timed "$2"; done | sort -n | head -n 1)")
	awk '/VmHWM/ { print $2 }' "/proc/$(tr -d ' ' <"/proc/$!/task/$!/children")/status" >peak
	kill $!
	wait $!
	stats=$(guestcc report --stats -i /dev/shm/bench.data)
	awk -v title="$1" -v idle="$idle" -v theirs="$theirs" -v ours="$ours" -v peak="$(<peak)" \
		-v our_bytes="$(stat -c %s /dev/shm/bench.data)" -v their_bytes="$their_bytes" \
		-v their_samples=$((alone * HZ / 1000000000)) '
		{ stat[$1] = $2 }
		END {
			printf "%s: guestcc %d, perf %d instructions a sample, ratio %.2f (no profiler: %d)\n",
				title, ours, theirs, ours / theirs, idle
			printf "    file 1/%d of perf'"'"'s, collector %.1f MiB, %d of %d stacks over budget\n",
				their_bytes / their_samples / (our_bytes / stat["samples:"]), peak / 1024,
				stat["end-budget:"], stat["samples:"]
		}' <<<"$stats"
	cp /dev/shm/bench.data .
}

case_frames() {
	compare '32 frames by frame pointer' '/opt/chain-alpha time 28 2000000000' -g '--call-graph fp'
}

case_kernel() {
	compare 'system calls' '/opt/kwork calls 200000' -g '--call-graph fp'
}

case_tables() {
	compare 'python by .eh_frame' \
		'python3 -S -c "import time; t = time.monotonic_ns(); all(sorted(map(str, range(999))) for _ in range(1500)); print(time.monotonic_ns() - t)"' \
		'--call-graph dwarf' ''
}

# top updates twice a second here, four times as often as it does by default.
case_top() {
	local work='/opt/kwork calls 80000' command costs=()

	settle "$work"
	for command in 'record -o /dev/shm/bench.data' 'top --stdio --delay 0.5'; do
		# shellcheck disable=SC2086 # options
		guestcc $command -p "$GUEST_PID" -F $HZ --call-graph fp >/dev/null 2>&1 &
		sleep 0.5
		costs+=("$(per_sample "$(timed "$work >/dev/null; sleep 0.3; $work")")")
		kill $!
		wait $!
	done
	echo "top ${costs[1]}, record ${costs[0]} instructions a sample, ratio $((costs[1] * 100 / costs[0]))%"
}

case_worst() {
	"$BUILD/selftests/kmod/worst_x86"
}

"case_$1"
