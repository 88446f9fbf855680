#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Short generated traces of hosts and guests, and the small outside recordings if they are at hand.
set -eu
PATH=$BUILD/selftests/pt:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
count=0
for options in '--vms 1 --host-samples' '--vms 1 --sideband --cyc' '--kernel --poke --snapshot'; do
	# shellcheck disable=SC2086 # several words
	ptgen -o "$work/$((++count))" --steps 1500 --slice 200 --psb-bytes 100 $options alpha beta
done
find "$work" -name data -o -name 'sideband__*' | while read -r file; do
	cp "$file" "$1/generated-$((++count))"
done
[[ ! -d ${GUESTCC_TEST_DATA:-} ]] || find "$GUESTCC_TEST_DATA/perf-data" -type f -size -16k -exec cp -f {} "$1" \;
