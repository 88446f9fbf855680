#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
set -e
clang -target bpf -g -c -x c -o "$1/object" - <<'END'
enum { MOD_TEXT, MOD_INIT_TEXT, PG_uptodate };
struct module { struct { void *base; unsigned size; } mem[2]; char name[56]; } module;
struct mm_struct { struct { struct { void *ma_root; } mm_mt; union { long pgd; }; }; } mm;
struct page { unsigned long flags : 9; const volatile long index; } page;
END
objcopy -I elf64-little --dump-section .BTF="$1/small" "$1/object"
rm "$1/object"
