# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016
# Scenes in the guest's programs, for checks/user.py.

scene_chains() {
	need_guest
	work /opt/chain{,32}-{alpha,omega}' spin 1'
	record chains --call-graph fp
	stop_after 4
	rest
}

PROGRAMS=(
	'python3 -S -c "while 1: sorted(map(str, range(999)))"'
	'perl -e "while (1) { my %h = map { \$_, 1 } 1 .. 999; join q(), sort keys %h }"'
	'sh -c "exec /usr/bin/xz -T1 </dev/vda"'
	'sh -c "exec /usr/bin/gzip </dev/urandom"'
	'/opt/threads'
	'/opt/plain32 spin 0'
)

scene_programs() {
	need_guest
	guest_run 'sync; echo 3 >/proc/sys/vm/drop_caches'
	work "${PROGRAMS[@]}"
	record programs
	stop_after 14
	if has perf; then
		GUEST_TIMEOUT=600 guest_run 'perf record -q -B -a --call-graph dwarf,16384 -F 49 -e cpu-clock -o /tmp/dwarf.data -- sleep 10'
		record steady
		stop_after 10
	fi
	rest
	! has perf || guest_fetch dwarf.data
}

scene_changes() {
	need_guest
	record changes
	for name in alpha omega; do
		guest_run "rm -f /opt/same; cp /opt/plain-$name /opt/same; sync"
		work '/opt/same spin 0'
		await "${name}_leaf"
		rest
	done
	work '/opt/loader libraries'
	await alpha_plugin
	await omega_plugin
	sleep 3
	rest
	work '/opt/loader liar'
	await '\<lie\>'
	sleep 1
	rest
	work '/opt/loader jit'
	await 'hot loop'
	stop_after 1
	rest
}

scene_short_lived() {
	need_guest
	record short_lived
	guest_run 'i=0; while [ $i -lt 20 ]; do /usr/bin/env /usr/bin/true; /opt/plain-alpha time 3 3000000; i=$((i + 1)); done' >/dev/null
	stop_after 0
}

scene_crowd() {
	need_guest
	# Spinning at once, the children would keep their parent from forking the rest.
	work 'perl -e "fork or last for 1 .. 250; sleep 3 until -e q(/tmp/go); 1 while 1"' \
		'python3 -S -c "import os, time; all(os.fork() for _ in range(250)); all(iter(lambda: time.sleep(3) or not os.path.exists(\"/tmp/go\"), False)); all(iter(lambda: 1, 0))"'
	guest_run 'until [ "$(ls -d /proc/[0-9]*/fd/1 | wc -l)" -gt 502 ]; do sleep 2; done'
	record crowd
	guest_run 'touch /tmp/go'
	sleep 40
	collector_peak >crowd-collector
	stop_after 0
}
