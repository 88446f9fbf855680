# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of Intel PT share. ptgen writes ./t; see gen/main.c.

# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

PT=$BUILD/selftests/pt
BRANCH_FIELDS=machine_pid,vcpu,tid,cpu,flags,ip,addr
# shellcheck disable=SC2034 # for the tests
ALL_FIELDS=machine_pid,vcpu,comm,pid,tid,cpu,time,flags,ip,sym,symoff,addr
export LC_ALL=C PERF_CONFIG=/dev/null
EXECUTIONS=$(mktemp -d)
trap 'rm -rf "$EXECUTIONS"' EXIT

# generate OPTION... COMMAND...: the programs of this suite go by their bare names.
generate() {
	[[ -x $PT/ptgen ]] || skip "the generator needs an x86-64 machine"
	export HOME=$SCRATCH
	PATH=$PT:$PATH ptgen -o t --cache "$EXECUTIONS" "$@"
}

need_data() {
	[[ -d ${GUESTCC_TEST_DATA:-} ]] || skip "GUESTCC_TEST_DATA does not name the outside test data"
	export HOME=$SCRATCH
}

need_32_bits() {
	"$PT/narrow" 2>/dev/null || skip "this kernel does not run 32-bit programs"
}

# Each CPU's lines together, with the CPU first and single spaces. perf calls a VM exit "bcyh".
by_cpu() {
	sed -E 's/^(.*)\[([-0-9]+)\] /\2 \1/; s/ +/ /g; s/ $//; s/ bcyh / vmexit /' | sort -s -k1,1
}

# same_lines WANTED GOT: and there are enough of them to mean something.
same_lines() {
	[[ $(wc -l <"$1") -ge ${LINES_AT_LEAST:-50} ]] || fail "$1 is too short: $(head -n 3 "$1")"
	diff "$1" "$2" >difference || fail "$1 and $2 differ: $(head -n 6 difference)"
}

# expect_truth TOOL ARGUMENT...: its script prints the branches in t/truth, and no other error than
# the overflows.
expect_truth() {
	sort -s -k1,1 t/truth >wanted
	"$1" script "${@:2}" --itrace=be-o -F "$BRANCH_FIELDS" | grep -a -e '=>' -e error | by_cpu >"$1.out"
	same_lines wanted "$1.out"
}

# expect_as_perf ARGUMENT...: both scripts print the same, CPU by CPU.
expect_as_perf() {
	perf script "$@" | by_cpu >perf.out
	guestcc script "$@" | by_cpu >guestcc.out
	same_lines perf.out guestcc.out
}

# expect_stacks ARGUMENT...: every instruction has the call chain in t/stacks, but for those in the
# middle of a switch, where a thread has left one stack and has no name yet for the next.
expect_stacks() {
	local kernel

	for kernel in host64 guest64 guest32; do
		nm -n "$PT/$kernel" | sed -n '/ schedule$/p; / vcpu_loop$/p; / _etext$/p' | head -n 2 |
			cut -d' ' -f1 | paste -s
	done >switching
	guestcc script "$@" --itrace=i1ig1024 -F tid,cpu,ip -F-sym | grep -v '\] *[0-9a-f]' |
		awk -v RS= '/\[/ { $1 = $1; print }' | by_cpu >all.got
	sort -s -k1,1 t/stacks >all.wanted
	expect_eq "$(wc -l <all.wanted)" "$(wc -l <all.got)"
	for kernel in wanted got; do
		awk 'NR == FNR { from[NR] = $1 ""; to[NR] = $2 ""; next }
		     { for (i in from) if (length($3) == length(from[i]) && $3 "" >= from[i] && $3 "" < to[i]) next }
		     1' switching "all.$kernel" >"$kernel"
	done
	same_lines wanted got
}
