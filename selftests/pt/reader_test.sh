#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf.data in each of its forms: as this machine's perf records it, as others' did, and damaged.

# shellcheck source=selftests/pt/lib.sh
. "$(dirname "$0")/lib.sh"

FIELDS=comm,pid,tid,time,period,event,ip,dso

record() {
	export HOME=$SCRATCH
	perf record -q -B -N --no-bpf-event -e cpu-clock:u -o /dev/null true 2>refusal ||
		skip "perf cannot record here: $(head -n 2 refusal)"
	# shellcheck disable=SC2016 # for the inner shell
	perf record -q -B -N --no-bpf-event -e cpu-clock:u -F 5000 "$@" -- \
		sh -c 'for i in 1 2; do head -c 6000000 /dev/zero | gzip | cksum >/dev/null; done'
}

test_a_file_a_compressed_file_and_a_directory() {
	local options

	for options in -g -z --threads; do
		rm -rf perf.data
		record $options
		perf script -F $FIELDS --no-inline >wanted
		guestcc script -i perf.data -F $FIELDS >got
		same_lines wanted got
		guestcc report -i perf.data --stats >stats
		expect_match "^samples: $(grep -c cpu-clock wanted)\$" stats
	done
}

test_a_pipe() {
	record -o - | tee pipe.data | guestcc script -i - -F $FIELDS >got
	perf script -i pipe.data -F $FIELDS >wanted
	same_lines wanted got
}

test_samples_that_read_a_group_of_counters() {
	record -e '{task-clock,cpu-clock}:uS'
	perf script -F tid,time,period,event,ip >wanted
	guestcc script -i perf.data -F tid,time,period,event,ip >got
	same_lines wanted got
}

test_samples_of_perf_kvm_are_the_guests() {
	local names=(--guestkallsyms t/guest5000/kcore_dir/kallsyms)

	generate --vms 1 --host-samples --slice 30 --copies 2 alpha
	perf script -i t/host --no-itrace "${names[@]}" -F tid,ip,sym | grep ' ffff' >wanted
	guestcc script -i t/host --no-itrace "${names[@]}" -F tid,ip,sym | grep ' ffff' >got
	same_lines wanted got
	guestcc export -i t/host --no-itrace "${names[@]}" -f folded >stacks
	expect_match "^vm-5000;do_syscall_\[k\] $(grep -c do_syscall wanted)\$" stacks
}

test_programs_come_from_the_build_id_cache() {
	cp "$PT/alpha" program
	generate "$PWD/program"
	perf buildid-cache --add program
	rm program
	expect_truth guestcc -i t/host
}

test_missing_code_is_named_and_decoding_goes_on() {
	cp "$PT/beta" program
	generate --kernel --slice 300 alpha "$PWD/program"
	rm program
	guestcc script -i t/host --itrace=be -F "$BRANCH_FIELDS" 2>notices | by_cpu >all
	expect_match 'code is missing for /.*/program, build id [0-9a-f]{40}; give --symfs or --elf' notices
	expect_match 'Failed to get instruction' all
	grep -E '^000 100 [a-z]+ [0-9a-f]{6} ' all >got
	grep -E '^000 100 [a-z]+ [0-9a-f]{6} ' t/truth | grep -v ' return ' >wanted
	# A compressed return to a call from before the loss is an error too, so some more is lost.
	[[ $(wc -l <got) -gt $(($(wc -l <wanted) / 2)) ]] || fail "only $(wc -l <got) branches"
	expect_eq "" "$(comm -13 <(sort -u t/truth) <(sort -u got))"
}

trace_offset() {
	grep -abo -m 1 $'\2\202\2\202\2\202\2\202' t/host | cut -d: -f1 | sed -n 1p
}

test_a_cut_file_gives_what_came_before_and_the_offset() {
	local size status start

	generate alpha
	guestcc script -i t/host --itrace=b -F ip,addr >whole
	start=$(trace_offset)
	for size in 20 150 1001 $((start + 1001)) $((start + 2000)) $(($(stat -c %s t/host) - 30)); do
		head -c "$size" t/host >part
		status=0
		guestcc script -i part --itrace=b -F ip,addr >got 2>error || status=$?
		expect_eq 1 $status
		expect_match 'part.* offset 0x[0-9a-f]+' error
		head -n "$(wc -l <got)" whole | cmp - got
		[[ $size -lt $start || $(wc -l <got) -gt 1000 ]] || fail "too little of $size bytes"
	done
}

test_a_bad_packet_costs_only_the_trace_up_to_the_next_psb() {
	local at

	generate --psb-bytes 500 --copies 3 alpha
	at=$((($(trace_offset) + 2000) / 16))
	printf '\2\0%.0s' {1..6} | dd of=t/host bs=1 seek=$((at * 16)) conv=notrunc status=none
	guestcc script -i t/host --itrace=be -F "$BRANCH_FIELDS" 2>notices >all
	expect_match "bad Intel PT packet at offset $(printf %#x $at)[0-9a];" notices
	expect_match 'code 3: Bad packet' all
	by_cpu <all | grep '^000' >got
	cmp <(head -n 500 t/truth) <(head -n 500 got)
	cmp <(tail -n 2000 t/truth) <(tail -n 2000 got)
}

test_an_empty_trace_is_explained() {
	generate --no-trace alpha
	guestcc script -i t/host 2>notices
	expect_match 'trace in t/host is empty: nothing ran' notices
}

test_flame_graphs_weigh_every_instruction_or_the_time() {
	local first last

	generate --stacks --copies 3 alpha
	guestcc export -i t/host -f folded --itrace=i1i >exact
	expect_eq "$(awk '$3 ~ /^10(0[b-f]|1.|2[0-2])$/ && NF == 85' t/stacks | wc -l)" \
		"$(awk -F';' 'NF == 84 && $NF ~ /^mix_/ { sub(/.* /, ""); print }' exact)"
	guestcc export -i t/host -f folded --itrace=i100i >sampled
	guestcc export -i t/host -f folded >default
	for file in exact sampled default; do
		expect_eq "$(wc -l <t/stacks)" "$(awk '{ sum += $NF } END { print sum }' $file)"
	done

	# This program makes no system call, during which it would not be traced, before it stops.
	generate --cyc --slice 1000000 --steps 1500 alpha
	read -r first last < <(perf script -i t/host --itrace=b --ns -F time | tr -d '.: ' | sed -n '1p; $p' | paste -s)
	for option in i8t cr; do
		guestcc export -i t/host -f folded --itrace=$option |
			awk -v span=$((last - first)) '{ sum += $NF } END { print sum, span; exit sum < 0.9 * span || sum > 1.1 * span }'
	done
}

test_filters_apply_to_the_trace() {
	generate --vms 1 --vcpus 2 --cpus 2 --copies 2 alpha beta
	guestcc script -i t/host --guest-data t/guest5000,5000 --itrace=b -F "$BRANCH_FIELDS" --vcpu 1 \
		--comm beta --event branches:HG | by_cpu >got
	grep -E 'VCPU:001 10[13] ' t/truth | sort -s -k1,1 >wanted
	same_lines wanted got
}

test_outside_recordings_give_perfs_sample_count() {
	local file count=0

	need_data
	for file in "$GUESTCC_TEST_DATA"/perf-data/*; do
		echo "$file"
		guestcc script -i "$file" --no-itrace -G -F tid,ip >got 2>error || expect_match 'offset 0x' error
		[[ -s got ]] || fail "no samples"
		if perf script -i "$file" --no-itrace -G -F tid,ip >wanted 2>/dev/null && [[ -s wanted ]]; then
			cmp wanted got
			count=$((count + 1))
		fi
	done >/dev/null
	[[ $count -ge 30 ]] || fail "perf read only $count"
}

# perf's dump, queue by queue, without the bytes and the padding.
perfs_packets() {
	perf script -D -i "$1" 2>/dev/null | awk '
		/PERF_RECORD_AUXTRACE / { for (i = 1; i < NF; i++) if ($i == "idx:") queue = $(i + 1) }
		/^\.  [0-9a-f]+: / && length($2) == 9 && substr($0, 63) != "PAD" { print queue, substr($0, 63) }' |
		sort -s -k1,1
}

test_real_traces_give_perfs_packets_and_quick_decoding() {
	local real piped

	need_data
	real=$GUESTCC_TEST_DATA/perf-data/perf.data.intel_pt-4.14
	piped=$GUESTCC_TEST_DATA/perf-data/perf.data.piped.intel_pt-4.14
	expect_as_perf -i "$real" --itrace=qibe --ns -F+flags

	# perf cannot read the pipe, but it can read the file that inject makes of it.
	guestcc inject -i - -o unpiped <"$piped"
	perf script -i unpiped --symfs . --itrace=qibe --ns -F comm,tid,time,event,flags,ip >wanted
	guestcc script -i - --itrace=qibe --ns -F comm,tid,time,event,flags,ip <"$piped" >got
	same_lines wanted got
	for file in "$real:$real" "unpiped:$piped"; do
		perfs_packets "${file%:*}" >wanted
		guestcc script -D -i "${file#*:}" | awk '/^#/ { queue = $3; next } { $1 = queue; print }' >got
		same_lines wanted got
	done
}

# outside_case FOLDER TOOL ARGUMENT...: it prints what perf once did, which is the truth.
outside_case() {
	local folder=$GUESTCC_TEST_DATA/pt/$1

	sed 's/bcyh  /vmexit/' "$folder/perf-script.txt" >wanted
	(cd "$folder" && HOME=$PWD/home "$2" script --symfs home --itrace=be --ns -F "$ALL_FIELDS" "${@:3}") |
		sed 's/bcyh  /vmexit/' >got
	same_lines wanted got
	expect_eq "$(awk '{ print $3, $4 }' "$folder/truth.txt" | sort)" \
		"$(sed -E 's/.* ([0-9a-f]+) [^ ]+ => +([0-9a-f]+) .*/\1 \2/' got | sort)"
}

test_the_outside_guest_cases_are_exact() {
	need_data
	outside_case guest-sideband guestcc -i inj
	outside_case guest-sideband guestcc -i host --guest-data guest,5000
	outside_case guest-code guestcc -i host --guest-code
	outside_case guest-kernel-only guestcc -i host-corrected --guestkallsyms guest/kcore_dir/kallsyms
	outside_case guest-kernel-only guestcc -i host --guestkallsyms guest/kcore_dir/kallsyms
}

test_one_inject_without_an_offset_serves_perf_and_guestcc() {
	local folder

	need_data
	folder=$GUESTCC_TEST_DATA/pt/guest-sideband
	guestcc inject -i "$folder/host" -o both --guest-data "$folder/guest,5000"
	outside_case guest-sideband perf -i "$PWD/both"
	outside_case guest-sideband guestcc -i "$PWD/both"
}

test_an_outside_trace_of_sqlite() {
	need_data
	set -- -i "$GUESTCC_TEST_DATA/pt/bench/small.data" --symfs "$GUESTCC_TEST_DATA/pt/bench/root"
	expect_eq "$(perf script "$@" --itrace=be --ns -F time,flags,ip,addr | cksum)" \
		"$(guestcc script "$@" --itrace=be --ns -F time,flags,ip,addr | cksum)"
}

run_tests
