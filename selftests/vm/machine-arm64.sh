# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of selftests/vm/host
# An arm64 host under QEMU, with a PMU. Its /usr is Debian's for arm64, and its BUILD the cross
# build. "vhe" has pointer authentication and 52-bit addresses; "nvhe" has neither, nor 16k pages.
# "forced-nvhe" has the first one's CPU, and a kernel that is told not to use VHE.

system=$("$here/arm64-root")
build=$build/arm64
busybox=$system/bin/busybox
modules=(virtio_pci 9pnet_virtio 9p)

boot() {
	local cpu=max,pauth-impdef=on,sve=off

	[[ $machine != nvhe ]] || cpu=cortex-a72
	[[ $machine != forced-nvhe ]] || append+=' kvm-arm.mode=nvhe'
	qemu qemu-system-aarch64 -M virt,virtualization=on,gic-version=3 -cpu $cpu \
		-device pci-serial-2x,chardev1=console,chardev2=output \
		-kernel "$("$here/kernel" "$kernel" image)" -append "$append"
}
