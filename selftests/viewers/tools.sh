# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Installs the viewers: Debian's on this machine, and npm's in the cache.

viewers_install() {
	local here dir

	here=$(dirname "${BASH_SOURCE[0]}")
	dir=$("$here/../../scripts/cache-dir")/viewers
	"$here/../../scripts/install-packages" "$here/long-packages" >&2
	type npm >/dev/null 2>&1 || "$here/../../scripts/install-packages" <(echo npm) >&2
	[[ -d $dir/node_modules/speedscope ]] ||
		npm install --silent --no-audit --ignore-scripts --prefix "$dir" playwright-core@1.64.1 \
			speedscope@1.25.0 @firefox-devtools/profiler-cli@0.10.0 >&2
	export NODE_PATH=$dir/node_modules
	PATH=$PATH:$NODE_PATH/.bin
}
