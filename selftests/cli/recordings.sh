# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Recordings whose every count is known, for the tests of the commands that read.

# shellcheck source=selftests/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
PATH=$BUILD/selftests/cli:$PATH

# One VM, 1000 samples a millisecond apart from 100 s on.
record_web() {
	mkrecording guestcc.data <<-'END'
		vm web1 4242
		task nginx 310
		400 guest-user u:main u:serve u:parse
		100 guest-user u:main u:serve
		200 guest-kernel u:main u:serve u:write k:sys_write k:copy
		100 host-exit u:main u:serve u:write k:sys_write k:notify x:io h:handle_io
		time 1000 800 100 0
		vcpu 1
		task postgres 320
		end no-rule
		150 guest-user u:main u:sort u:merge u:sort u:compare
		task swapper 0
		50 host-halt-poll k:idle x:hlt h:poll
		time 1000 250 0 50
		note no\040BTF\040in\040this\040guest
	END
}

# Two VMs, with names made to break whatever shows them: 100 samples.
record_hostile() {
	mkrecording guestcc.data <<-'END'
		vm a<b>&"c' 1
		task </script><script>window.pwned=1</script> 5
		10 guest-user u:semi;colon u:<img\040src=x\040onerror=window.pwned=1>
		20 guest-user u:new\nline\0401 u:\033[2J\007bell
		30 guest-kernel k:quote"\\back k:bad\377utf\302\233\342\200\256 k:<!--<script>
		vm plain 2
		40 guest-user u:]]>&amp; u:héllo
		note \033]0;title\007
	END
}

# Traced calls: each stack lasts for its weight in nanoseconds.
record_calls() {
	mkrecording guestcc.data <<-'END'
		event calls 2 0
		vm web1 4242
		task nginx 310
		weight 1000000
		1 guest-user u:main
		weight 3000000
		1 guest-user u:main u:serve
		weight 500000
		1 guest-kernel u:main u:serve k:sys_write
		1 guest-user u:main
	END
}

# link OUT "FUNCTION..." [CC-OPTION...]: a program in which each function is 32 bytes long.
link() {
	local name

	for name in $2; do
		printf '.globl %s\n.type %s, %%function\n%s: .fill 32\n.size %s, 32\n' "$name"{,,,}
	done | gcc -x assembler - -nostdlib -Wl,--build-id,-e,0 -o "$1" "${@:3}"
}

# record_large SAMPLES STACKS [PERF.DATA]
record_large() {
	link program "$(seq -f 'module_function_%g' 5000)" -static -Wl,-e,module_function_1
	mklarge "$PWD/program" "$1" "$2" guestcc.data "${@:3}"
}
