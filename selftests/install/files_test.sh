#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What "make install" and "make deb" lay down, in a scratch folder.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

# The tool is the one under test: it is not built again while other tests run it.
run_make() {
	local out

	out=$(realpath --relative-base "$TOP" "$BUILD")
	MAKEFLAGS='' make -s -C "$TOP" O="$out" -o "$out/guestcc" "$@"
}

commands() {
	guestcc --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

test_install_obeys_prefix_and_destdir_and_uninstall_leaves_nothing() {
	run_make install DESTDIR="$PWD/a root" PREFIX=/opt/g
	expect_match '^guestcc [0-9]' <("a root/opt/g/bin/guestcc" --version)
	expect_match '^ExecStart=/opt/g/bin/guestcc ' "a root/opt/g/lib/systemd/system/guestcc.service"
	run_make uninstall DESTDIR="$PWD/a root" PREFIX=/opt/g
	expect_eq '' "$(find "a root" -type f)"
}

test_each_command_has_a_manual_page_and_each_option_is_in_the_manual() {
	local command option

	run_make install-tool PREFIX="$PWD"
	MANWIDTH=200 man --warnings -E ascii -l share/man/man1/*.1 >manual 2>warnings
	expect_eq '' "$(cat warnings)"
	for command in $(commands); do
		expect_match "guestcc-$command - [a-z]" <(lexgrog "share/man/man1/guestcc-$command.1")
		for option in $(guestcc help "$command" | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p'); do
			grep -qe "$option" manual || echo "$command $option" >>missing
		done
	done
	[[ ! -e missing ]] || fail "not in the manual: $(cat missing)"
}

test_systemd_accepts_the_unit() {
	run_make install-tool PREFIX="$PWD"
	systemd-analyze --man=no verify lib/systemd/system/guestcc.service >out 2>&1
	expect_no_match guestcc out
}

# offers WORD...: what completion offers for the last word.
offers() {
	COMP_WORDS=("$@")
	COMP_CWORD=$(($# - 1))
	_guestcc "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
	echo "${COMPREPLY[*]}"
}

test_completion_offers_commands_options_and_names_that_stay_text() {
	# shellcheck source=packaging/completion.bash
	. "$TOP/packaging/completion.bash"
	expect_eq 'record report' "$(offers guestcc re)"
	expect_eq '--stats' "$(offers guestcc report --sta)"
	expect_eq 'pprof perfetto perf' "$(offers guestcc export -f p)"
	cat >fake <<-'END'
		#!/bin/sh
		echo 'web $(touch run)'
	END
	chmod +x fake
	# shellcheck disable=SC2016 # it must not be expanded
	expect_eq 'web\ \$\(touch\ run\)' "$(offers ./fake record --vm w)"
	[[ ! -e run ]]
}

test_the_packages_hold_the_tool_and_the_modules_sources() {
	run_make deb >/dev/null
	dpkg-deb -x "$BUILD"/guestcc_*.deb root
	dpkg-deb -x "$BUILD"/guestcc-dkms_*.deb root
	expect_match 'libelf1.*libglib' <(dpkg-deb -f "$BUILD"/guestcc_*.deb Depends)
	expect_eq "$(guestcc --version)" "$(root/usr/bin/guestcc --version)"
	diff -r "$TOP/kmod" root/usr/src/guestcc-*/kmod
	expect_match '^PACKAGE_VERSION="[0-9.]+"' root/usr/src/guestcc-*/dkms.conf
}

run_tests
