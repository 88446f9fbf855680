#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each recording without its magic, and the records of its one chunk.
# shellcheck source=selftests/cli/recordings.sh
. "$(dirname "$0")/../cli/recordings.sh"
set -e

cd "$1"
for name in web hostile calls; do
	"record_$name"
	tail -c +9 guestcc.data >"$name-file"
	tail -c +17 guestcc.data | zstd -dq >"$name-records"
	rm guestcc.data
done
