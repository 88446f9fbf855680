# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of selftests/vm/host
# An AMD host under QEMU. It has no PMU. hold_keys.c says why it boots on one CPU.

busybox=$(type -P busybox)
modules=(virtio_pci 9pnet_virtio 9p kvm_amd brd)

model=(-M q35 -cpu max)
# KVM on PREEMPT_RT wants a constant TSC, which QEMU cannot declare but Linux assumes of VMware.
[[ $kernel != *-rt ]] || model=(-M 'q35,vmport=on' -cpu 'max,-hypervisor' -smbios 'type=1,serial=VMware')

boot() {
	qemu qemu-system-x86_64 "${model[@]}" -serial chardev:console -serial chardev:output \
		-kernel "$("$here/kernel" "$kernel" vmlinux)" -append "maxcpus=1 tsc=reliable $append"
}
