# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of selftests/vm/host
# An AMD host under QEMU. It has no PMU. hold_keys.c says why it boots on one CPU.

busybox=$(type -P busybox)
modules=(virtio_pci 9pnet_virtio 9p kvm_amd)

boot() {
	qemu qemu-system-x86_64 -M q35 -cpu max -serial chardev:console -serial chardev:output \
		-kernel "$("$here/kernel" "$kernel" vmlinux)" -append "maxcpus=1 tsc=reliable $append"
}
