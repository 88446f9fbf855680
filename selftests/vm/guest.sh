# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A stock Debian guest under QEMU and KVM, for scripts that run in an emulated host.

# guest_command KERNEL [OPTION...] [-- QEMU-ARGUMENT...] sets the array GUEST_QEMU, and GUEST_DIR.
#   --disk raw|qcow2|none   the root file system (raw)
#   --append TEXT           for the kernel's command line
guest_command() {
	local kernel=$1 disk=raw append='' drive=()

	shift
	while [[ $# != 0 && $1 != -- ]]; do
		local "${1#--}=$2"
		shift 2
	done
	GUEST_DIR=$(mktemp -d)
	mkfifo "$GUEST_DIR"/agent.{in,out}
	exec {GUEST_IN}<>"$GUEST_DIR/agent.in" {GUEST_OUT}<>"$GUEST_DIR/agent.out"
	truncate -s 512M "$GUEST_DIR/scratch.img"
	if [[ $disk = qcow2 ]]; then
		qemu-img create -q -f qcow2 -F qcow2 -b "$BUILD/guest/root.qcow2" "$GUEST_DIR/root.img"
	elif [[ $disk = raw ]]; then
		cp "$BUILD/guest/root.img" "$GUEST_DIR/root.img"
	fi
	if [[ $disk != none ]]; then
		append+=" root=/dev/vda"
		drive=(-drive "file=$GUEST_DIR/root.img,format=$disk,if=virtio,file.locking=off"
			-drive "file=$GUEST_DIR/scratch.img,format=raw,if=virtio")
	fi
	# The emulator below cannot run the VAPIC ROM that 32-bit guests use.
	GUEST_QEMU=(qemu-system-x86_64 -cpu "${GUEST_CPU:-host,-kvm-pv-eoi}" -global kvm-apic.vapic=off
		-serial chardev:console -serial chardev:agent)
	[[ $kernel != arm64-* ]] || GUEST_QEMU=(qemu-system-aarch64 -M 'virt,gic-version=3' -cpu "${GUEST_CPU:-host}"
		-device 'pci-serial-2x,chardev1=console,chardev2=agent')
	GUEST_QEMU+=(-name "debian-$kernel" -accel kvm -m 512 -nodefaults -nic none
		-display none "${drive[@]}"
		-kernel "$BUILD/guest/$kernel/vmlinuz" -initrd "$BUILD/guest/$kernel/initramfs"
		-append "console=ttyS0 quiet panic=-1 noxsave no_timer_check tsc=reliable cryptomgr.notests $append"
		-chardev "file,id=console,path=$GUEST_DIR/console.log" -chardev "pipe,id=agent,path=$GUEST_DIR/agent"
		-pidfile "$GUEST_DIR/pid" "${@:2}")
}

# Prints the guest's answer to the last command, or waits for its boot, and returns its status.
guest_await() {
	local line='' part deadline=$((SECONDS + ${GUEST_TIMEOUT:-150}))

	while ((SECONDS < deadline)) && kill -0 "${GUEST_PID:-$$}"; do
		if ! IFS= read -r -t 2 -u "$GUEST_OUT" part; then
			line+=$part
			continue
		fi
		line+=$part
		[[ $line != *'@@ '[0-9]* ]] || return "${line##*@@ }"
		echo "$line"
		line=
	done
	echo "The guest does not answer. Its console: $(tail -n 30 "$GUEST_DIR/console.log")" >&2
	return 1
}

# guest_start takes guest_command's arguments, boots the guest and sets GUEST_PID.
guest_start() {
	guest_command "$@"
	"${GUEST_QEMU[@]}" &
	GUEST_PID=$!
	guest_await
}

# guest_run SHELL-COMMAND runs one line in the guest.
guest_run() {
	echo "$*" >&"$GUEST_IN"
	guest_await
}

# guest_fetch FILE... copies files from the guest's /tmp to here, over its second disk.
guest_fetch() {
	guest_run "tar -C /tmp -cf /dev/vdb $* && sync"
	tar -xf "$GUEST_DIR/scratch.img" --no-same-owner
}

guest_stop() {
	kill "$GUEST_PID"
	wait "$GUEST_PID" || true
	exec {GUEST_IN}>&- {GUEST_OUT}>&-
	rm -r "$GUEST_DIR"
}
