#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Installs guestcc as a user would, in an emulated host, and profiles a stock guest with it.
# shellcheck disable=SC2317 # run_tests calls the functions
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=selftests/vm/guest.sh
. "$TOP/selftests/vm/guest.sh"

[[ ${HOST_KERNEL:-} ]] || fail "this installs a kernel module, so it runs only in an emulated host"
rmmod guestcc
insmod "$OUT/overlay.ko"

# Makes "root", a writable copy of this host's files, with the headers of its kernel.
make_root() {
	local modules

	modules=root/lib/modules/$(uname -r)
	mkdir upper work root
	mount -t overlay overlay -o "lowerdir=/,upperdir=$PWD/upper,workdir=$PWD/work" root
	trap 'umount -l root' EXIT
	mount --bind /dev root/dev
	mount --bind /proc root/proc
	mount --bind /sys root/sys
	mkdir -p "$modules"
	ln -s "$KDIR" "$modules/build"
}

# Nothing of the checkout is on this path.
inside() {
	chroot root env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin sh -ec "cd /tmp; $*"
}

main_job() {
	guest_start 6.12
	guest_run 'dd if=/dev/zero of=/dev/null bs=1 2>/dev/null &'
	inside 'modprobe guestcc; guestcc doctor; guestcc record --vm debian-6.12 -d 5 -F 200'
	inside 'guestcc export -o flames.html; guestcc export' >folded
	expect_match '^dd;.*;do_syscall_64_\[k\];ksys_read_\[k\];vfs_read_\[k\]' folded
	expect_match vfs_read root/tmp/flames.html
	inside "mkdir -p /var/lib/guestcc; $(sed -n 's/^ExecStart=//p' "root$1/systemd/system/guestcc.service") -d 2"
	expect_match 'guest kernel +do_syscall_64' <(inside 'guestcc report -n 0 -i /var/lib/guestcc/host.*Z')
	guest_stop
	rmmod guestcc
}

test_installed_from_a_clone_it_runs_the_main_job() {
	make_root
	tar -C "$OUT/staged" -c . | tar -C root -x --keep-directory-symlink
	inside depmod
	main_job /usr/local/lib
}

test_installed_from_the_packages_dkms_builds_the_module_and_it_runs_the_main_job() {
	make_root
	cp "$OUT"/*.deb root/tmp
	inside 'dpkg --no-triggers -i dkms_*.deb guestcc*.deb'
	expect_match '^guestcc/.*: installed' <(inside dkms status)
	expect_match DKMS <(inside modinfo -F signer guestcc)
	main_job /lib
	inside dpkg --no-triggers --purge guestcc guestcc-dkms
	expect_eq '' "$(find root/lib/modules -name 'guestcc.ko*')"
}

run_tests
