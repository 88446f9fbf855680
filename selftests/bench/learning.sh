#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What learning a stock kernel from a saved image of its RAM takes, outside any emulator.
set -euo pipefail

for kernel in 6.1 6.12; do
	for _ in 1 2 3 4 5; do
		"$BUILD/selftests/learn/cost" "$BUILD/guest/$kernel/ram"
	done | sort -n | awk -v kernel=$kernel 'NR == 3 { printf "learning Debian %s: %d ms of CPU, %d MiB\n", kernel, $1, $2 / 1024 }'
done
