#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
set -e

cd "$1"
printf 'ffffffff81000000 T _stext\nffffffff81000020 d data\nffffffffc0000000 t f\t[mod]\n' >kallsyms
echo 'mod 8192 0 - Live 0xffffffffc0000000 (O)' >modules
printf _ZN5shape4areaIiEEvT_ >cpp
printf _RNvCs1234_7mycrate3run >rust
printf _RNvCs_0m >rust-empty-part
echo 'void _start(void) {}' | gcc -x c - -nostdlib -shared -Wl,--build-id,-e,_start,-N -o elf 2>/dev/null
