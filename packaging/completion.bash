# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Completion for guestcc. Commands and options come from --help, so they are never out of date.

_guestcc_words() {
	local tool=$1 previous=$3 command=${COMP_WORDS[1]}

	if [[ $COMP_CWORD = 1 || $command = help ]]; then
		"$tool" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'
		return
	fi
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	case $command$previous in
	*--vm) "$tool" list --names ;;
	*--by) printf '%s\n' function process vcpu vm ;;
	*--call-graph) [[ $command = report ]] || printf '%s\n' auto fp none ;;
	export-f | export--format) printf '%s\n' folded html svg pprof firefox speedscope perfetto perf ;;
	*) [[ $2 != -* ]] || "$tool" help "$command" | sed -En 's/^  (-., |    )(--[a-z-]+).*/\2/p' ;;
	esac
}

# The words never go through compgen -W, which would expand what is in a VM's name.
_guestcc() {
	local word

	COMPREPLY=()
	while IFS= read -r word; do
		[[ $word != "$2"* ]] || COMPREPLY+=("$(printf %q "$word")")
	done < <(_guestcc_words "$@" 2>/dev/null)
}

complete -o default -F _guestcc guestcc
