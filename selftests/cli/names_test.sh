#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Names at report time. Addresses and build ids come from binutils.
# shellcheck source=selftests/cli/recordings.sh
. "$(dirname "$0")/recordings.sh"

# at FILE FUNCTION [OFFSET]
at() {
	printf '0x%x' $((0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }') + ${3:-4}))
}

build_id() {
	readelf -n "$1" | awk '/Build ID/ { print $3 }'
}

record() {
	printf '%s\n' 'vm g 1' "$@" | mkrecording guestcc.data
}

kallsyms() {
	printf '%s\n' '0000000000000000 A fixed_percpu_data' 'ffffffff9a000000 T _stext' \
		'ffffffff9a000000 T startup' 'ffffffff9a0000f0 T __pfx_schedule' 'ffffffff9a000100 T schedule' \
		'ffffffff9a000200 T _etext' 'ffffffff9a000300 D jiffies' $'ffffffffc0001000 t poll\t[virtio]'
}

test_elf_names_32_and_64_bit_programs_and_steps_back_from_a_return_address() {
	local bits

	[[ $(uname -m) = x86_64 ]] || skip "needs an x86 compiler"
	for bits in 32 64; do
		link prog 'outer inner' -m$bits -static
		record "1 guest-user u:$(at prog inner 0) u:$(at prog inner 0)" "2 guest-user u:$(at prog inner 32)"
		expect_eq "g;$(at prog inner 32) 2|g;outer;inner 1" "$(guestcc export --elf prog | paste -sd'|')"
	done
}

test_cpp_and_rust_names_are_demangled() {
	local names=(_ZN5shape4areaEi _ZN4core3fmt5write17h0123456789abcdefE _RNvCs1234_7mycrate3run) name frames=

	link prog "${names[*]}" -static
	for name in "${names[@]}"; do
		frames+=" u:$(at prog "$name")"
	done
	record "1 guest-user$frames"
	expect_eq 'g;shape::area;core::fmt::write;mycrate::run 1' "$(guestcc export --elf prog)"
}

test_a_library_needs_its_base_or_its_build_id() {
	link lib.so work -shared
	record "1 guest-user u:$(at lib.so work 0x70000004)"
	expect_match '^g;0x7000' <(guestcc export --elf lib.so)
	expect_eq 'g;work 1' "$(guestcc export --elf lib.so@0x70000000)"
	record "object /lib/renamed.so $(build_id lib.so) 0x70000000" "1 guest-user u:$(at lib.so work 0x70000004)"
	expect_eq 'g;work 1' "$(guestcc export --elf lib.so)"
}

test_another_build_never_gives_a_name() {
	link prog right -static
	record "object /bin/prog $(build_id prog) 0" "1 guest-user u:$(at prog right)"
	link prog 'wrong more' -static
	expect_eq "g;prog+$(at prog wrong) 1" "$(guestcc export --elf prog 2>err)"
	expect_match 'prog is another build' err
}

test_two_files_at_one_address_name_nothing() {
	link one first -static
	link two 'second more' -static
	record "1 guest-user u:$(at one first)"
	expect_eq "g;$(at one first) 1" "$(guestcc export --elf one --elf two 2>err)"
	expect_match 'two overlaps another file' err
}

test_kallsyms_names_code_and_nothing_past_its_end() {
	kallsyms >syms
	echo 'virtio 8192 0 - Live 0xffffffffc0000000' >modules
	record '1 guest-kernel k:0xffffffff9a000004 k:0xffffffff9a000104 k:0xffffffffc0001004' \
		'2 guest-kernel k:0xffffffff9a000204 k:0xffffffff9a000304 k:0xffffffffc0100000 k:0xffffffffc0000010'
	guestcc export --guestkallsyms syms --guestmodules modules >out
	expect_match '^g;startup_\[k\];schedule_\[k\];poll_\[k\] 1$' out
	expect_match '^g;0xffffffff9a000204_\[k\];0xffffffff9a000304_\[k\];0xffffffffc0100000_\[k\];\[virtio\]\+0x10_' out
	# As saved from a terminal on another system.
	{ printf '\xef\xbb\xbf# cat /proc/kallsyms\n\n' && tac syms; } | sed 's/$/\r/' >saved
	guestcc export --guestkallsyms <(cat saved) --guestmodules modules | diff out -
}

test_kallsyms_of_another_boot_counts_from_stext_and_spares_the_kernels_own_names() {
	kallsyms >syms
	record 'object vmlinux 1234 0xffffffff9a000100' '1 guest-kernel k:0xffffffff9a000104=own k:0xffffffff9a000204'
	expect_eq 'g;own_[k];schedule_[k] 1' "$(guestcc export --guestkallsyms syms)"
}

test_vmlinux_copes_with_kaslr_or_says_why_it_cannot() {
	local stext=0xffffffff9a000000

	link vmlinux '_stext start_kernel schedule kaslr_get_random_long' -static
	record "object vmlinux $(build_id vmlinux) $stext" '1 guest-kernel k:0xffffffff9a000044'
	expect_eq 'g;schedule_[k] 1' "$(guestcc export --guestvmlinux vmlinux)"
	record '1 guest-kernel k:0xffffffff9a000044'
	expect_refusal 0 'moved by KASLR.*--guestkallsyms' guestcc export --guestvmlinux vmlinux
	printf '%s\n' 'ffffffff9a000000 T _stext' 'ffffffff9a000020 T start_kernel' >syms
	expect_eq 'g;schedule_[k] 1' "$(guestcc export --guestvmlinux vmlinux --guestkallsyms syms)"
	sed -i s/20/28/ syms
	expect_refusal 1 'of different kernels' guestcc export --guestvmlinux vmlinux --guestkallsyms syms
}

test_each_wrong_symbol_file_gets_one_line_that_says_what_to_do() {
	record '1 guest-kernel k:0x1000'
	link prog f -static
	: >empty
	kallsyms >syms
	sed -E 's/^[0-9a-f]+/0000000000000000/' syms >zeros
	head -c 100000 /dev/zero >nuls
	iconv -t UTF-16 syms >wide
	strip -o stripped prog
	expect_refusal 1 'empty is empty; copy' guestcc report --guestkallsyms empty
	expect_refusal 1 'every address in zeros is zero; .*root' guestcc report --guestkallsyms zeros
	expect_refusal 1 'nuls has no line like' guestcc report --guestkallsyms nuls
	expect_refusal 1 'no line like' guestcc report --guestkallsyms /dev/zero
	expect_refusal 1 'CR alone; convert' guestcc report --guestkallsyms <(tr '\n' '\r' <syms)
	expect_refusal 0 'empty is empty; .*cat' guestcc report --guestmodules empty
	expect_refusal 1 'UTF-16; convert' guestcc report --guestkallsyms wide
	expect_refusal 1 'is an ELF file.*--guestvmlinux' guestcc report --guestkallsyms prog
	expect_refusal 1 'no line like those of /proc/modules' guestcc report --guestmodules syms
	expect_refusal 1 'syms is not an ELF file; give' guestcc report --guestvmlinux syms
	expect_refusal 1 'empty is empty; copy' guestcc report --elf empty
	expect_refusal 1 'cannot open missing' guestcc report --elf missing
	expect_refusal 1 "'top' is not an address" guestcc report --elf prog@top
	expect_refusal 0 'no symbols; .*not stripped' guestcc report --elf stripped
}

run_tests
