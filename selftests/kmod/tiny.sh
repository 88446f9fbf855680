# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For shell tests on the tiny VMM, inside an emulated host.
# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

TINY=$BUILD/selftests/kmod/tinyvmm

# start_vm [ARGUMENT...] sets VM to the pid of a tiny VMM, which is ended with the test.
start_vm() {
	read -r VM < <(exec "$TINY" "${@:-spin}")
	VMS+=("$VM")
	trap 'kill -KILL "${VMS[@]}" 2>/dev/null || true' EXIT
}

# stat_of NAME [FILE]
stat_of() {
	guestcc report --stats -i "${2:-guestcc.data}" | sed -n "s/^$1: //p"
}

# Waits until a recording that is being made holds samples.
await_samples() {
	until [[ -s guestcc.data && $(stat_of samples 2>/dev/null) -gt 50 ]]; do
		sleep 0.3
	done
}

worker_of() {
	tr -d ' ' <"/proc/$1/task/$1/children"
}
