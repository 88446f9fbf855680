#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Where names come from and where they must not, checked against binutils.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

PATH=$BUILD/selftests/files:$PATH:/usr/sbin:/sbin
SAMPLE=$TOP/selftests/files/sample.cc
INLINED='hidden;shapes::middle;inner'

# build FLAGS...: makes "full", its stripped copy "bare", and "debug". The label is only a bookmark.
build() {
	g++ -O2 -g -rdynamic "$@" -o full "$SAMPLE"
	INNER=$(address_of mark_inner)
	objcopy -N mark_inner full
	objcopy --only-keep-debug full debug
	strip -o bare full
	HIDDEN=$(address_of hidden)
	UNNAMED=$(printf '+%#x' "0x$HIDDEN")
}

address_of() {
	nm full | awk -v name="$1" '$3 == name { print $1 }'
}

build_id() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

# put FILE PLACE
put() {
	install -D "$1" "$2"
}

id_path() {
	build_id "$1" | sed 's|^..|.build-id/&/|'
}

# expect_inner WANTED OPTIONS...: for a guest that has all of "bare" in RAM.
expect_inner() {
	expect_eq "$1" "$(probe --ran bare --resident 100 --path /bin/app "${@:2}" name "$INNER")"
}

test_a_stripped_program_has_exported_names_and_function_starts() {
	build
	expect_inner "$UNNAMED"
	expect_eq exported "$(probe --ran bare --resident 100 name "$(address_of exported)")"
}

test_inline_frames_agree_with_addr2line() {
	local flags

	for flags in -gdwarf-4 -gdwarf-5 -gz -fuse-ld=lld; do
		build $flags
		expect_eq 3 "$(addr2line -if -e full "$INNER" | grep -c sample.cc)"
		expect_eq $INLINED "$(probe --ran full --resident 100 name "$INNER")"
	done
}

test_debug_files_are_found_in_each_place() {
	local place

	build
	for place in "usr/lib/debug/$(id_path full)" usr/lib/debug/bin/app bin/.debug/app bin/app; do
		rm -rf root disk
		put debug "root/$place.debug"
		expect_inner $INLINED --symfs root
		expect_inner $INLINED --guestmount root
		mke2fs -q -t ext4 -d root disk 8M >/dev/null
		expect_inner $INLINED --disk disk
	done
	expect_inner $INLINED --elf /bin/sh --elf debug
	put full "home/.debug/$(id_path full)/elf"
	HOME=$PWD/home expect_inner $INLINED
}

test_dwz_files_are_found_by_build_id_and_never_by_host_path() {
	build
	cp debug twin
	dwz -m common -M "$PWD/common" debug twin
	readelf -p .debug_str common >shared_strings
	expect_match ' inner$' shared_strings
	expect_inner hidden --elf debug
	put common "root/$PWD/common"
	expect_inner $INLINED --elf debug --symfs root
}

test_a_report_improves_names_by_build_id() {
	build
	put full mount/123/bin/app
	expect_eq "$INLINED" "$(probe --ran bare --path /bin/app --guestmount mount report "$INNER")"
	expect_eq '?' "$(probe --ran bare --path /bin/app report "$INNER")"
	put debug "home/.debug/$(id_path full)/debug"
	expect_eq "$INLINED" "$(HOME=$PWD/home probe --ran bare --path /bin/app report "$INNER")"
}

test_a_symbol_s_version_is_no_part_of_its_name() {
	echo 'int old(void) { return 1; } __asm__(".symver old, versioned@@V1, remove");' >library.c
	echo 'V1 { global: versioned; };' >versions
	gcc -shared -fPIC -Wl,--version-script=versions -o full library.c
	expect_eq versioned "$(probe --ran full --resident 100 name "$(address_of versioned@@V1)")"
}

test_minidebuginfo_names_local_functions() {
	build
	objcopy -S --keep-symbol hidden debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz bare
	expect_inner hidden
}

test_debuginfod_is_asked_only_when_wanted() {
	build
	put debug "server/buildid/$(build_id full)/debuginfo"
	put bare "server/buildid/$(build_id full)/executable"
	export DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_URLS=file://$PWD/server
	expect_inner "$UNNAMED"
	expect_inner $INLINED --debuginfod
	expect_eq call "$(probe --ran bare --debuginfod rule "$INNER")"
}

test_another_build_at_the_same_path_names_nothing() {
	build -Wl,--build-id=0x1111111111111111
	put full root/bin/app
	put debug root/bin/app.debug
	build -Wl,--build-id=0x2222222222222222
	expect_inner "$UNNAMED" --guestmount root --symfs root --elf root/bin/app
}

test_without_a_build_id_only_an_equal_file_counts() {
	build -Wl,--build-id=none
	put full root/bin/app
	expect_eq $INLINED "$(probe --ran full --resident 0 --path /bin/app --symfs root name "$INNER")"
	expect_eq '?' "$(probe --ran full --path /bin/app --symfs root name "$INNER" 2>/dev/null)"
	printf x | dd of=root/bin/app bs=1 seek=4095 conv=notrunc status=none
	expect_eq '?' "$(probe --ran full --resident 0 --path /bin/app --symfs root name "$INNER" 2>/dev/null)"
}

test_no_guest_path_leads_to_a_host_file() {
	local path

	build
	mkdir root
	ln -s "$PWD/full" root/absolute
	ln -s ../full root/relative
	mkfifo root/fifo
	for path in "$PWD/full" /../full /absolute /relative /fifo; do
		expect_inner "$UNNAMED" --guestmount root --symfs root --path "$path"
	done
	put full "root/$PWD/full"
	expect_inner $INLINED --guestmount root --path /absolute
}

test_guestmount_may_hold_a_folder_for_each_vmm() {
	build
	# shellcheck disable=SC2016 # the inner shell's pid becomes the probe's
	bash -c 'install -D full root/$$/app; exec probe --ran bare --path /app --guestmount root name "$0"' "$INNER" >found
	expect_eq $INLINED "$(cat found)"
}

# expect_stubs OBJDUMP FILE
expect_stubs() {
	local addresses

	"$1" -d "$2" | sed -n 's/^0*\([0-9a-f]*\) <\([A-Za-z_].*@plt\)>:$/\1 \2/p' | grep -v -- -0x >stubs
	expect_match puts@plt stubs
	mapfile -t addresses < <(cut -d ' ' -f 1 stubs)
	probe --ran "$2" --resident 100 name "${addresses[@]}" | diff - <(cut -d ' ' -f 2 stubs)
	expect_eq call "$(probe --ran "$2" --resident 100 rule "${addresses[@]}" | sort -u)"
}

test_plt_stubs_have_objdump_s_names_and_a_rule() {
	local flags

	echo 'int puts(const char *); int main(void) { return puts("") + 1; }' >small.c
	for flags in '' -no-pie -Wl,-z,now '-fcf-protection -Wl,-z,ibtplt' -fuse-ld=lld -m32 '-m32 -no-pie -fno-pic'; do
		# shellcheck disable=SC2086 # several words
		gcc $flags -o small small.c
		expect_stubs objdump small
	done
	aarch64-linux-gnu-gcc -o small small.c
	expect_stubs aarch64-linux-gnu-objdump small
}

test_debug_frame_serves_where_there_is_no_eh_frame() {
	build -fno-asynchronous-unwind-tables -fno-exceptions -gz
	expect_eq none "$(probe --ran bare --resident 100 rule "$HIDDEN")"
	expect_eq call "$(probe --ran bare --resident 100 --elf debug rule "$HIDDEN")"
}

test_missing_tables_stop_a_stack_rather_than_guess() {
	build
	expect_eq stop "$(probe --ran bare --resident 0 rule "$HIDDEN" 2>/dev/null)"
	expect_eq none "$(probe --ran "$SAMPLE" --resident 100 rule "$HIDDEN")"
}

test_damaged_dwarf_costs_only_the_inline_frames() {
	local at size

	build
	read -r at size < <(readelf -SW full | sed -n 's/.*\.debug_info *PROGBITS *[0-9a-f]* //p' | cut -d ' ' -f 1,2)
	for seed in {1..40}; do
		cp full damaged
		perl -e '($s, $at, $size) = @ARGV; srand $s; open F, "+<damaged";
			for (1..30) { seek F, hex($at) + rand hex $size, 0; print F chr rand 256 }' "$seed" "$at" "$size"
		probe --ran damaged --resident 100 name "$INNER" >found
		expect_match '^hidden' found
	done
}

run_tests
