# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Scenes in the guest's kernel, for checks/kernel.py.

# Both vCPUs spin in user mode while we attach.
scene_symbols() {
	need_guest
	guest_run 'cp /proc/kallsyms /tmp/kallsyms'
	[[ $GUEST = 686* ]] || guest_fetch kallsyms
	work '/opt/chain-alpha spin 1'
	"$BUILD/selftests/guests/symbols" "$GUEST_PID" >/dev/shm/recovered
	rest
	mv /dev/shm/recovered .
}

# Of the guest's RAM, which is the VMM's largest mapping that can be written.
resident_kib() {
	awk '/^[0-9a-f]+-/ { writable = $2 ~ /w/ } /^Size:/ { size = $2 }
		/^Rss:/ && writable && size > most { most = size; resident = $2 }
		END { print resident }' "/proc/$GUEST_PID/smaps"
}

scene_mix() {
	need_guest
	work '/opt/kwork calls' '/opt/kwork faults' '/opt/kwork disk' '/opt/kwork bpf'
	record mix
	stop_after 6
	guestcc script -i mix.data -F ip | awk '$1 ~ /^ffff/ { seen[$1] } END { for (ip in seen) print ip; print "end" }' |
		dd of="$GUEST_DIR/scratch.img" conv=notrunc status=none
	guest_run 'echo 3 >/proc/sys/vm/drop_caches; /opt/peek </dev/vdb >/tmp/code'
	rest
	guest_fetch code
}

scene_footprint() {
	need_guest
	# Otherwise one new page of the guest's own could make 2 MiB resident.
	echo never >/sys/kernel/mm/transparent_hugepage/enabled
	guest_run 'echo never >/sys/kernel/mm/transparent_hugepage/enabled'
	work '/opt/chain-alpha spin 0'
	sleep 2
	resident_kib >resident
	record footprint
	collector_peak >collector
	stop_after 0
	resident_kib >>resident
	rest
}

scene_like_perf() {
	need_guest
	work '/opt/kwork calls'
	guest_run 'perf record -q -B -g -F 499 -e cpu-clock -p $! -o /tmp/perf.data -- sleep 15'
	record like_perf -F 499
	stop_after 15
	rest
	guest_run 'cp /proc/kallsyms /tmp/kallsyms'
	guest_fetch perf.data kallsyms
}

# The modules are the same size, so the second is given the first one's place.
scene_modules() {
	need_guest
	record modules
	for name in alpha omega; do
		guest_run "insmod /run/$name.ko && grep -w ${name}_leaf /proc/kallsyms" >>places
		guest_run "sh -c 'echo 1500 >/sys/module/$name/parameters/spin'; sleep 1; rmmod $name"
		# Freed addresses come back only after a purge, which unmapping aliases forces.
		guest_run '/opt/kwork bpf 1; sleep 1' >/dev/null
	done
	stop_after 0
}

scene_kernel_only() {
	need_guest
	work '/opt/kwork calls' '/opt/chain-alpha spin 0'
	record kernel_only --kernel-only
	stop_after 2
	rest
}

scene_i686() {
	need_guest
	work '/run/kwork32 calls' '/run/chain32-alpha spin 0'
	record i686
	stop_after 5
	rest
}

# The key "l" has every other CPU print its stack from an NMI.
scene_nmi() {
	need_guest
	work 'taskset 2 /opt/kwork calls'
	record nmi
	guest_run 'taskset 1 sh -c "for i in \$(seq 40); do echo l >/proc/sysrq-trigger; done"'
	stop_after 0
	rest
}
