#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck source=selftests/cli/recordings.sh
. "$(dirname "$0")/recordings.sh"

test_folded_lines_start_with_the_process_and_mark_kernel_and_host() {
	record_web
	guestcc export >out
	diff - out <<-'END'
		nginx;main;serve 100
		nginx;main;serve;parse 400
		nginx;main;serve;write;sys_write_[k];copy_[k] 200
		nginx;main;serve;write;sys_write_[k];notify_[k];exit:io_[h];handle_io_[h] 100
		postgres;main;sort;merge;sort;compare 150
		swapper;idle_[k];exit:hlt_[h];poll_[h] 50
	END
}

test_several_vms_come_first_and_equal_names_stay_apart() {
	printf '%s\n' 'vm db 1' 'task sh 5' '1 guest-user u:f' 'vm db 2' 'task sh 5' '2 guest-user u:f' \
		'vm - 3' '4 guest-user u:0x10' '8 guest-user' | mkrecording guestcc.data
	expect_eq 'db-1;sh;f 1|db-2;sh;f 2|vm-3;0x10 4|vm-3;[unknown] 8' "$(guestcc export | paste -sd'|')"
	expect_eq 'sh;f 2' "$(guestcc export --vm 2)"
}

test_names_cannot_break_a_folded_line() {
	record_hostile
	guestcc export >out 2>/dev/null
	expect_eq '4 100' "$(awk '{ sum += $NF } END { print NR, sum }' out)"
	expect_match ';semi:colon;' out
}

test_svg_is_xml_with_boxes_in_proportion() {
	record_web
	guestcc export -o out.svg
	expect_match '<title>parse \(400 samples, 40.00%\)</title><rect x="10.00" .* width="472.00"' out.svg
	expect_match '<title>postgres .*<rect x="954.00" .* width="177.00"' out.svg
	record_hostile
	guestcc export -o out.svg
	expect_eq 0 "$(xmllint --xpath 'count(//*[local-name()="script" or local-name()="img"])' out.svg)"
	xmllint --xpath 'string(/)' out.svg >text
	expect_match '<img src=x onerror=window.pwned=1> \(10 samples' text
}

test_stock_perf_shows_whole_named_stacks() {
	record_web
	guestcc export -o out.data
	perf report -i out.data --stdio --no-children -n -s comm,sym -g folded,0,caller,count >out 2>err
	[[ ! -s err ]] || fail "perf complains: $(cat err)"
	expect_match '40.00% +400 +nginx +\[k\] parse' out
	expect_match '^100 main;serve;write;sys_write_\[k\];notify_\[k\];exit:io_\[h\];handle_io_\[h\]$' out
	expect_match '^150 main;sort;merge;sort;compare$' out
	expect_eq 1000 "$(awk '/^[0-9]/ { sum += $1 } END { print sum }' out)"
	expect_eq 200 "$(perf script -i out.data -G -F cpu | grep -c '\[001\]')"
}

test_stacks_and_totals_are_those_that_perf_finds_in_the_same_samples() {
	record_large 20000 3000 perf.data
	perf script -i perf.data --no-inline -F ip,sym | awk -v RS= '
		{ stack = "work"; for (i = NF; i > 0; i -= 2) stack = stack ";" $i; count[stack]++ }
		END { for (stack in count) print stack, count[stack] }' | sort >theirs
	expect_eq 3000 "$(wc -l <theirs)"
	guestcc export | sort | cmp - theirs
	perf report -i perf.data --stdio --no-inline -g none | awk '/\[\.\]/ { print $NF, $2, $1 }' | sort >theirs
	guestcc report -n 0 | awk '/% +guest user/ { print $5, $1, $2 }' | sort | cmp - theirs
}

test_the_suffix_picks_the_format_and_filters_work_on_all() {
	record_web
	for name in a.folded a.html a.svg a.pb.gz a.speedscope.json a.json a.pftrace a.data; do
		guestcc export -o "$name" --comm postgres
		zcat -f "$name" >plain
		expect_match compare plain
		expect_no_match 'nginx|sys_write' plain
	done
	expect_eq 47 "$(jq .meta.preprocessedProfileVersion a.json)"
	expect_eq guestcc "$(jq -r .exporter a.speedscope.json)"
	expect_refusal 2 'suffix of a.bin names no format' guestcc export -o a.bin
	expect_refusal 2 "'gif' is not folded" guestcc export -f gif
}

test_every_format_takes_an_empty_recording() {
	mkrecording guestcc.data </dev/null
	for format in folded html svg pprof firefox speedscope perfetto perf; do
		expect_refusal 0 'has no samples' guestcc export -f "$format" -o "$format"
	done
	jq -e . firefox speedscope >/dev/null
	xmllint --noout svg
}

test_an_export_loses_nothing_even_when_it_fails() {
	record_web
	cp guestcc.data other.data
	cp other.data before
	expect_refusal 1 'also the input' guestcc export -o ./guestcc.data
	expect_refusal 1 'other.data is a recording' guestcc export -o other.data
	cmp before other.data
	guestcc export -o perf.data
	chmod 600 perf.data
	cp perf.data before
	guestcc export -o perf.data --vcpu 1
	cmp before perf.data.old
	expect_eq 600 "$(stat -c %a perf.data)"
	echo '1 guest-user u:f' | mkrecording guestcc.data
	echo earlier >a.html
	expect_refusal 1 'cannot write a.html' bash -c 'ulimit -f 2; guestcc export -o a.html'
	expect_eq earlier "$(cat a.html*)"
}

run_tests
