#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Small programs of each class, with .eh_frame, a compressed .debug_frame and MiniDebugInfo.
set -euo pipefail

program() {
	gcc -x c -Wl,-z,noseparate-code "$@" - <<<'int puts(const char *); int main(void) { return puts("") + 1; }'
}

cd "$1"
program -o plain
program -o narrow -m32 -g -gz -fno-asynchronous-unwind-tables
xz -c plain >packed
objcopy -S --add-section .gnu_debugdata=packed plain packed
