# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For *_test.sh: define a function test_CLAIM for each claim, then call run_tests. Each runs in
# its own shell and empty folder, and fails at the first command that fails.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$TOP/build}
PATH=$BUILD:$PATH

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$SCRATCH/.skip"
	exit 0
}

# expect_eq WANTED GOT
expect_eq() {
	[[ $1 = "$2" ]] || fail "wanted '$1', got '$2'"
}

# expect_match REGEX FILE
expect_match() {
	grep -aqE -- "$1" "$2" || fail "no '$1' in $2: $(head -n 20 "$2")"
}

# expect_no_match REGEX FILE
expect_no_match() {
	[[ -e $2 ]] || fail "no file $2"
	if grep -aE -m 5 -- "$1" "$2"; then
		fail "'$1' is in $2"
	fi
}

# expect_refusal STATUS REGEX COMMAND...: it exits with STATUS and one line that matches REGEX.
expect_refusal() {
	local status=0

	"${@:3}" >/dev/null 2>"$SCRATCH/.refusal" || status=$?
	expect_match "$2" "$SCRATCH/.refusal"
	expect_eq "$1" "$status"
	[[ $(wc -l <"$SCRATCH/.refusal") = 1 ]] || fail "not one line: $(cat "$SCRATCH/.refusal")"
}

# Runs every test_* function, or those whose names match the regular expression in ONLY.
run_tests() {
	local name status count=0 failed=0

	for name in $(compgen -A function test_ | grep -E -- "${ONLY:-.}"); do
		SCRATCH=$(mktemp -d)
		(
			set -eEo pipefail
			shopt -s inherit_errexit
			trap 'echo "line $LINENO failed: $BASH_COMMAND" >&2' ERR
			cd "$SCRATCH"
			"$name"
		) >"$SCRATCH/.log" 2>&1
		status=$?
		sed 's/^/# /' "$SCRATCH/.log"
		count=$((count + 1))
		if [[ $status != 0 ]]; then
			echo "not ok $count ${name#test_}"
			failed=1
		elif [[ -e $SCRATCH/.skip ]]; then
			echo "ok $count ${name#test_} # SKIP $(cat "$SCRATCH/.skip")"
		else
			echo "ok $count ${name#test_}"
		fi
		rm -rf "$SCRATCH"
	done
	echo "1..$count"
	return $failed
}
