# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2153 # the variables are those of "play"
# Scenes in which guests start, idle and start again, for checks/life.py.

# Without KASLR both kernels are at the same addresses.
scene_boots() {
	local other=6.1-cloud

	guest_command "$GUEST" --append nokaslr -- -smp 1
	tar -C "$BUILD/guest/$other" -chf /dev/shm/other.tar vmlinuz initramfs
	dd if=/dev/shm/other.tar of="$GUEST_DIR/scratch.img" bs=1M conv=notrunc status=none
	guestcc record -F 299 -o boots.data -- "${GUEST_QEMU[@]}" 2>boots.log &
	GUEST_PID=$!
	guest_await
	guest_run 'cp /proc/kallsyms /tmp/first; tar -C /tmp -xf /dev/vdb; /opt/kwork calls 4000' >/dev/null
	guest_fetch first
	cut -d ' ' -f 1 /proc/uptime >kexec-time
	guest_run '/opt/kexec /tmp/vmlinuz /tmp/initramfs "console=ttyS0 quiet noxsave no_timer_check tsc=reliable cryptomgr.notests nokaslr root=/dev/vda"'
	guest_run 'cp /proc/kallsyms /tmp/second; /opt/kwork calls 4000' >/dev/null
	guest_fetch second
	kill "$(cat "$GUEST_DIR/pid")"
	wait "$GUEST_PID"
	GUEST_PID=
	cat boots.log
}

scene_mach() {
	local mach=$BUILD/guest/mach/gnumach

	guestcc record -o mach.data --elf "$mach" -- timeout 12 qemu-system-x86_64 -accel kvm -m 256 -nodefaults \
		-nic none -display none -no-reboot -global kvm-apic.vapic=off -serial file:mach.console \
		-kernel "$mach" -append console=com0 -initrd "$BUILD/guest/bin/chain32-alpha" 2>mach.log
	cat mach.log
}

scene_waiting() {
	need_guest
	guestcc record -p "$GUEST_PID" -d 3 -o idle.data
	# An emulated wake-up takes far longer than KVM would poll by default.
	echo 5000000 >/sys/module/kvm/parameters/halt_poll_ns
	work 'perl -e "select undef, undef, undef, 0.0001 while 1"'
	record polling
	stop_after 3
	rest
	echo 200000 >/sys/module/kvm/parameters/halt_poll_ns
	work '/opt/kwork port'
	record port -F 299
	stop_after 4
	rest
}

scene_two_vms() {
	local pids=() kernel

	for kernel in 6.1-cloud 6.12-cloud; do
		guest_start $kernel --append nokaslr
		guest_run "cp /proc/kallsyms /tmp/$kernel"
		guest_fetch $kernel
		work '/opt/kwork calls'
		pids+=("$GUEST_PID")
	done
	guestcc record --vm debian-6.1-cloud --vm debian-6.12-cloud -F 299 -d 10 -o two_vms.data
	kill "${pids[@]}"
	GUEST_PID=
}

# monitor SOCKET COMMAND: tells a QEMU of ours to do something.
monitor() {
	echo "$2" >"$1.in"
}

# Keeps the guest's second vCPU in system calls for a while, and fetches its symbols as NAME.
call_on_second_vcpu() {
	work 'taskset 2 /opt/kwork calls'
	await /opt/kwork
	sleep 3
	rest
	guest_run "cp /proc/kallsyms /tmp/$1"
	guest_fetch "$1"
}

# A vCPU is added, the guest is reset twice, and then it moves twice to another QEMU.
scene_upheavals() {
	local vcpu=host-x86_64-cpu,socket-id=0,core-id=1,thread-id=0 boot move

	mkfifo /dev/shm/monitor{0,1,2}.{in,out}
	guest_start "$GUEST" -- -smp 1,maxcpus=2 -monitor pipe:/dev/shm/monitor0
	guestcc record --all -F 199 -o upheavals.data 2>upheavals.log &
	RECORDER=$! RECORDING=upheavals
	monitor /dev/shm/monitor0 "device_add $vcpu"
	guest_run 'until echo 1 >/sys/devices/system/cpu/cpu1/online; do sleep 1; done 2>/dev/null'
	call_on_second_vcpu boot0
	for boot in 1 2; do
		monitor /dev/shm/monitor0 system_reset
		guest_await
		call_on_second_vcpu boot$boot
	done
	work '/opt/chain-alpha spin 0'
	await alpha_leaf
	for move in 1 2; do
		"${GUEST_QEMU[@]/monitor0/monitor$move}" -device $vcpu -pidfile /dev/shm/pid$move \
			-incoming unix:/dev/shm/move$move &
		until [[ -e /dev/shm/move$move ]]; do sleep 0.5; done
		monitor /dev/shm/monitor$((move - 1)) "migrate unix:/dev/shm/move$move"
		until guestcc report --stats -i upheavals.data --vm $! 2>/dev/null | grep -qE '^guest-user: [0-9]{3}'; do
			sleep 2
		done
		kill "$GUEST_PID"
		wait "$GUEST_PID" # or it could take the next command for the guest
		GUEST_PID=$!
	done
	guest_run true
	stop_after 1
	kill "$GUEST_PID"
	GUEST_PID=
}
