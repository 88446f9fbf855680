#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck source=selftests/cli/recordings.sh
. "$(dirname "$0")/../cli/recordings.sh"
# shellcheck source=selftests/viewers/tools.sh
. "$TOP/selftests/viewers/tools.sh"

viewers_install || exit

# in_browser CHECK FILE
in_browser() {
	guestcc export -o "$2" 2>/dev/null
	node "$TOP/selftests/viewers/browser.js" "$@"
}

test_the_page_zooms_and_inverts() {
	record_web
	in_browser zoom a.html
}

test_the_page_searches_and_colours_each_space() {
	record_web
	in_browser search a.html
}

test_the_page_filters_by_vcpu_process_and_time() {
	record_web
	in_browser filters a.html
}

test_the_page_shows_hostile_names_as_text() {
	record_hostile
	in_browser hostile a.html
}

test_the_page_of_an_empty_recording_opens() {
	mkrecording guestcc.data </dev/null
	in_browser empty a.html
}

test_speedscope_gives_our_totals() {
	record_web
	in_browser speedscope a.speedscope.json >out
	expect_match '^400.00ms \(50%\) 400.00ms \(50%\) parse$' out
	expect_match '^800.00ms \(100%\) 100.00ms \(13%\) serve$' out
	record_hostile
	in_browser speedscope a.speedscope.json >out
	expect_match '^30.00ms .* quote"\\back_\[k\]$' out
}

test_pprof_gives_our_totals_and_selects_by_label() {
	record_web
	guestcc export -o a.pb.gz
	go tool pprof -top -sample_index=samples a.pb.gz >out
	expect_match 'of 1000 total' out
	expect_match '^ +100 10.00% .* 800 80.00% +serve$' out
	expect_match 'accounting for 800ms, 80.00% of 1000ms' <(go tool pprof -top -tagfocus vcpu=^0 a.pb.gz)
	expect_match 'accounting for 150ms' <(go tool pprof -top -tagfocus comm=postgres a.pb.gz)
	record_hostile
	guestcc export -o a.pb.gz
	expect_match 'accounting for 40ms, 40.00% of 100ms' <(go tool pprof -top -tagfocus vm=plain a.pb.gz)
}

# firefox_functions THREAD: "NAME SELF TOTAL" for each function.
firefox_functions() (
	export PROFILER_CLI_SESSION_DIR=$PWD/sessions
	trap 'profiler-cli stop --all >/dev/null' EXIT
	guestcc export -o a.json
	profiler-cli load a.json >/dev/null
	profiler-cli thread select "$1" >/dev/null
	profiler-cli thread functions --json | jq -r '.functions[] | "\(.nameWithLibrary) \(.selfSamples) \(.totalSamples)"'
)

test_the_firefox_profiler_gives_our_totals() {
	record_web
	firefox_functions t-0 >out
	expect_match '^serve 100 800$' out
	firefox_functions t-1 >out
	expect_match '^sort 0 150$' out
	record_calls
	firefox_functions t-0 >out
	expect_match '^serve 3 3.5$' out
	record_hostile
	firefox_functions t-0 >out
	expect_match '^<!--<script>_\[k\] 30 30$' out
}

# Debian 12 has no Perfetto, so this shows only that the file is a protocol buffer of the right shape.
test_protoc_finds_each_sample_and_each_call_in_the_perfetto_trace() {
	record_web
	guestcc export -f perfetto | protoc --decode_raw >out
	expect_eq 1000 "$(grep -c '^  66 {' out)"
	record_calls
	guestcc export -f perfetto | protoc --decode_raw | awk '
		$1 == "8:" { time = ($2 - 100000000000) / 1000 }
		/^    9: / { printf "%s%d ", $2 == 1 ? "+" : "-", time }' >out
	expect_eq '+0 +0 +1000 +4000 -4500 -4500 -5000 -5000 ' "$(cat out)"
}

run_tests
