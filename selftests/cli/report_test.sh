#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck source=selftests/cli/recordings.sh
. "$(dirname "$0")/recordings.sh"

# stat_of NAME [OPTIONS]
stat_of() {
	guestcc report --stats "${@:2}" 2>/dev/null | sed -n "s/^$1: //p"
}

test_functions_have_self_and_total_and_recursion_counts_once() {
	record_web
	guestcc report >out
	expect_match '^guestcc.data: 1000 samples of cpu-clock in 1.00 s$' out
	expect_match '^ +40.00% +40.00%  guest user +parse$' out
	expect_match '^ +10.00% +80.00%  guest user +serve$' out
	expect_match '^ +20.00% +20.00%  guest kernel +copy$' out
	expect_match '^ +0.00% +15.00%  guest user +sort$' out
	expect_match '^ +40.00% +parse < serve < main < nginx$' out
	expect_match '^20% of the stacks end early, most with "no-rule"' out
	expect_match '^Note: no BTF in this guest$' out
	guestcc report --children -n 1 >out
	expect_match '95.00%  guest user +main$' out
	expect_no_match 'guest user +parse' out
}

test_the_report_opens_with_where_each_vcpus_time_goes() {
	record_web
	guestcc report | head -n 12 | tr -s ' ' >out
	expect_match '^VM vCPU user kernel exits polling VMM lost waiting idle$' out
	expect_match '^web1 0 50.0% 20.0% 10.0% 0.0% 0.0% 0.0% 10.0% 10.0%$' out
	expect_match '^web1 1 15.0% 0.0% 0.0% 5.0% 0.0% 5.0% 0.0% 75.0%$' out
	expect_match 'vCPU 0: for 10% of the time it waits for a host CPU' out
	expect_match '^ 10.00% exit:io notify \(100%\)$' out
	expect_no_match 'is idle' out
}

test_a_vm_without_samples_says_that_it_is_idle() {
	printf '%s\n' 'vm quiet 7' 'time 1000 0 0 0' | mkrecording guestcc.data
	guestcc report >out
	expect_match '^quiet is idle' out
}

test_callers_and_callees_divide_a_functions_total() {
	record_web
	guestcc report -S serve | tr -s ' ' >out
	expect_match '^ called by 80.00% guest user main$' out
	expect_match '^ calls 40.00% guest user parse$' out
	expect_match '^ 30.00% guest user write$' out
	guestcc report -S sort | tr -s ' ' >out
	expect_match '^ called by 15.00% guest user main$' out
	expect_match '^ calls 15.00% guest user compare$' out
	expect_no_match merge out
	expect_refusal 1 "no sample is in 'nothing'" guestcc report -S nothing
}

test_samples_add_up_by_process_vcpu_and_vm() {
	record_web
	expect_match '80.00%  nginx \(310\)' <(guestcc report --by process)
	expect_match '20.00%  vCPU 1' <(guestcc report --by vcpu)
	expect_match '100.00%  web1' <(guestcc report --by vm)
}

test_stats_count_each_kind_of_sample_and_each_end() {
	record_web
	for pair in samples=1000 guest-user=650 guest-kernel=200 host=150 host-exit=100 lost=50 \
		end-root=800 end-no-rule=200 end-unmapped=0 vcpu-run-ns=1050000000; do
		expect_eq "$pair" "${pair%=*}=$(stat_of "${pair%=*}")"
	done
}

test_filters_select_samples() {
	record_web
	expect_eq 200 "$(stat_of samples --vcpu 1)"
	expect_eq 200 "$(stat_of samples --comm postgres,swapper)"
	expect_eq 1000 "$(stat_of samples --vm web1)"
	expect_eq 1000 "$(stat_of samples --vm 4242)"
	expect_eq 101 "$(stat_of samples --time 100.4,100.5)"
	expect_eq 100 "$(stat_of samples --time +0.9,)"
	expect_eq 0 "$(stat_of lost --vcpu 0)"
	expect_refusal 0 'no sample .* passes the filters' guestcc script --comm nobody --vm other -i <(
		echo '1 guest-user u:f' | mkrecording -)
}

test_events_are_never_added_together() {
	printf '%s\n' 'vm a 1' '3 guest-user u:f' 'event instructions 1 0' 'weight 500' \
		'2 guest-user u:g' | mkrecording guestcc.data
	guestcc report >out
	expect_match ': 3 samples of cpu-clock' out
	expect_match ': 1000 instructions in ' out
	expect_eq 'a;f 3' "$(guestcc export 2>err)"
	expect_match 'commonest of 2 events' err
	expect_eq 'a;g 1000' "$(guestcc export --event instructions)"
}

test_script_prints_the_fields_asked_for() {
	printf '%s\n' 'vm a 77' 'task sh 9' 'object /bin/dash - 0x1000' '1 guest-user u:0x1500 u:0x1600' |
		mkrecording guestcc.data
	guestcc script >out
	diff - out <<-END
		VM:   77 VCPU:000 sh     9 [000]   100.000000:    1000000 cpu-clock:$(printf ' \n\t')            1600 dash+0x600 (/bin/dash)$(printf '\n\t')            1500 dash+0x500 (/bin/dash)

	END
	expect_eq '    9/9                  1600' "$(guestcc script -G -F pid,tid,ip)"
	expect_match '^sh +9 .* end:root' <(guestcc script -F -machine_pid,-vcpu,+end)
	expect_refusal 2 "'colour' is none of .*comm" guestcc script -F colour
	expect_refusal 1 "'insn' needs a perf.data" guestcc script -F insn
}

test_names_cannot_steer_the_terminal() {
	record_hostile
	for command in report 'report -g' 'report --by process' script export 'diff guestcc.data guestcc.data'; do
		# shellcheck disable=SC2086 # it has options
		guestcc $command >out 2>&1
		expect_match 'script|bell' out
		iconv -f UTF-8 -t UTF-8 out >/dev/null
		LC_ALL=C expect_no_match $'[\a\033]|\302\233|\342\200\256|^line' out
	done
}

test_diff_compares_shares_across_vms() {
	printf '%s\n' 'vm a 1' '60 guest-user u:main u:old' '40 guest-user u:main u:same' | mkrecording guestcc.data
	printf '%s\n' 'vm b 2' '120 guest-user u:main u:new' '80 guest-user u:main u:same' | mkrecording guestcc.data
	guestcc diff | tr -s ' ' >out
	expect_match '^ 60.00% 0.00% -60.00 guest user old$' out
	expect_match '^ 0.00% 60.00% \+60.00 guest user new$' out
	expect_match '^ 40.00% 40.00% \+0.00 guest user same$' out
	guestcc diff guestcc.data.old guestcc.data -o d.folded
	expect_eq 'guest;main;new 0 120|guest;main;old 60 0|guest;main;same 40 80' "$(paste -sd'|' d.folded)"
	guestcc diff -o d.svg
	xmllint --noout d.svg
	expect_match 'new \(0.00% before, 60.00% after\).*hsl\(0,' d.svg
	expect_match 'old \(60.00% before, 0.00% after\).*hsl\(215,' d.svg
}

test_a_cut_recording_opens_and_a_damaged_one_says_where() {
	printf '%s\n' 'vm a 1' '200000 guest-user u:f' | mkrecording whole
	head -c -5 whole >short
	guestcc report -i - <short >out
	expect_match '^-: 1[0-9]{5} samples' out
	expect_match 'stops short' out
	cat short - <<<'XXXX' >damaged
	expect_refusal 1 'damaged in the chunk at byte [0-9]+' guestcc report -i damaged
	expect_match ' samples of' <(guestcc report -i damaged 2>&1)
}

test_each_mistake_gets_one_line() {
	expect_refusal 1 "no guestcc.data here.*guestcc record" guestcc report
	: >empty
	expect_refusal 1 'empty is empty' guestcc report -i empty
	expect_refusal 1 'neither a guestcc recording nor a perf.data' guestcc report -i /bin/sh
	expect_refusal 2 "'repot' is not a command" guestcc repot
	expect_refusal 2 '--bogus is not an option' guestcc report --bogus
	expect_refusal 2 '--input needs FILE' guestcc report -i
	expect_refusal 2 "unexpected argument 'x'" guestcc report x
	expect_refusal 2 'ends before it starts' guestcc report --time 5,4
	expect_refusal 2 "--vcpu: 'x' is not a whole number" guestcc report --vcpu 1,x
	record_web
	expect_refusal 1 'No space left' sh -c 'guestcc report >/dev/full'
}

test_every_command_has_help_with_examples() {
	for command in $(guestcc --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
		guestcc help "$command" >out
		expect_match "^  .*guestcc $command" out
	done
	expect_match '^Usage' out
}

run_tests
