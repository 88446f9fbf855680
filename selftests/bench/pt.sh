#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Intel PT against libipt and perf, on generated traces of this machine's own perl and gzip.
# PARTS chooses among: decode cores guests memory. The traces are kept in $BUILD/bench/pt.
set -euo pipefail

TOP=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$TOP/build}
PATH=$BUILD:$BUILD/selftests/pt:$PATH
export LC_ALL=C PERF_CONFIG=/dev/null HOME=$BUILD/bench/pt
mkdir -p "$HOME"
cd "$HOME"

# shellcheck disable=SC2016 # perl's
BRANCHY='perl -e '\''for $i (1..400) { $h{$i * 7919 % 1009} .= sprintf "%x,", $i } @a = sort map { split /,/ } values %h'\'
LOOPY='gzip -c /usr/share/common-licenses/GPL-2'
ONE_CORE=(taskset -c "$(taskset -pc $$ | sed 's/.*[ ,-]//')")

# trace NAME OPTION... COMMAND. By default processes do not take turns, which libipt cannot follow.
trace() {
	[[ -e $1/done ]] || ptgen -o "$1" --cache . --no-truth --steps 2000000 --psb-bytes 16384 --slice 100000000 "${@:2}"
	touch "$1/done"
}

# seconds CLOCK RUNS COMMAND...: the best time, where CLOCK is "cpu" or "wall".
seconds() {
	local TIMEFORMAT='%3R %3U %3S'

	for _ in $(seq "$2"); do
		{ time "${@:3}" >/dev/null 2>errors || cat errors; } 2>&1
	done | awk -v clock="$1" '
		NF != 3 || $1 !~ /^[0-9.]+$/ { print >"/dev/stderr"; exit 1 }
		{ t = clock == "wall" ? $1 : $2 + $3; if (NR == 1 || t < best) best = t }
		END { print best }'
}

ratio() {
	awk -v what="$1" -v ours="$2" -v peer="$3" -v theirs="$4" \
		'BEGIN { printf "  %-22s %7.3f s   %-14s %7.3f s %6.2f times\n", what, ours, peer, theirs, theirs / ours }'
}

# compare NAME FILE ROOT
compare() {
	local in=(-i "$2" --symfs "$3") count one options

	count=$(libipt_blocks "$2" "$3")
	echo "$1: $(($(stat -c %s "$2") / 1000000)) MB, $((count / 1000000)) million instructions"
	[[ $(guestcc export "${in[@]}" -f folded | awk '{ sum += $NF } END { printf "%.0f", sum }') = "$count" ]] ||
		{ echo "guestcc and libipt count differently" >&2 && exit 1; }
	one=$(seconds cpu 5 "${ONE_CORE[@]}" guestcc script "${in[@]}" --itrace=e)
	ratio decoding "$one" libipt "$(seconds cpu 2 "${ONE_CORE[@]}" libipt_blocks "$2" "$3")"
	ratio report "$(seconds cpu 5 "${ONE_CORE[@]}" guestcc report "${in[@]}")" \
		perf "$(seconds cpu 2 "${ONE_CORE[@]}" perf report "${in[@]}" --stdio)"
	for options in --itrace=b --itrace=cr; do
		ratio "script $options" "$(seconds cpu 3 "${ONE_CORE[@]}" guestcc script "${in[@]}" $options)" \
			perf "$(seconds cpu 1 "${ONE_CORE[@]}" perf script "${in[@]}" $options)"
	done
}

part_decode() {
	local cyc

	for cyc in '' --cyc; do
		trace "branchy$cyc" $cyc --copies 60 "$BRANCHY"
		compare "perl $cyc" "branchy$cyc/host" /
		trace "loopy$cyc" $cyc --copies 60 "$LOOPY"
		compare "gzip $cyc" "loopy$cyc/host" /
	done
	if [[ -d ${GUESTCC_TEST_DATA:-} ]]; then
		compare sqlite "$GUESTCC_TEST_DATA/pt/bench/sqlite.data" "$GUESTCC_TEST_DATA/pt/bench/root"
	fi
}

part_cores() {
	local command

	trace host --kernel --slice 200000 --copies 300 "$BRANCHY"
	echo "perl with the kernel, on $(nproc) cores: $(($(stat -c %s host/host/data) / 1000000)) MB"
	for command in 'script --itrace=e' report 'script --itrace=b'; do
		# shellcheck disable=SC2086 # several words
		ratio "$command" "$(seconds wall 5 guestcc $command -i host/host)" \
			"one core" "$(seconds wall 2 "${ONE_CORE[@]}" guestcc $command -i host/host)"
	done
}

perfs_two_passes() {
	perf inject -i copy --vm-time-correlation --force &&
		perf inject -i copy -o by-perf --guest-data=guest/guest5000,5000,0xffffffa2de246000
}

peak_mib() {
	command time -f %M -o peak "$@" >/dev/null 2>errors
	echo $(($(cat peak) / 1024))
}

part_guests() {
	local guest=(--guest-data "guest/guest5000,5000")

	trace host --kernel --slice 200000 --copies 300 "$BRANCHY"
	trace guest --vms 1 --slice 200000 --copies 300 "$BRANCHY"
	echo "perl in a guest: $(($(stat -c %s guest/host/data) / 1000000)) MB"
	ratio decoding "$(seconds cpu 7 "${ONE_CORE[@]}" guestcc script -i guest/host "${guest[@]}" --itrace=e)" \
		"on the host" "$(seconds cpu 7 "${ONE_CORE[@]}" guestcc script -i host/host --itrace=e)"
	rm -rf both copy by-perf
	cp -r guest/host copy
	ratio inject "$(seconds cpu 1 guestcc inject -i guest/host -o both "${guest[@]}")" \
		perf "$(seconds cpu 1 perfs_two_passes)"
	rm -rf both copy by-perf
}

part_memory() {
	trace large --vms 1 --slice 200000 --vcpus 4 --cpus 4 --cyc --noretcomp --ticks 200 --copies 330 "$BRANCHY"
	set -- -i large/host --guest-data large/guest5000,5000
	echo "perl on four vCPUs: $(($(stat -c %s large/host/data) / 1000000)) MB"
	echo "  peak memory: report $(peak_mib guestcc report "$@") MiB," \
		"script --itrace=b $(peak_mib guestcc script "$@" --itrace=b) MiB," \
		"inject $(peak_mib guestcc inject "$@" -o large/both) MiB"
	rm -r large
}

for part in ${PARTS:-decode cores guests memory}; do
	"part_$part"
done
