# SPDX-License-Identifier: GPL-2.0
cli_NEEDS := $(O)/selftests/cli/mkrecording
BENCHES += selftests/bench/reports
BENCH_NEEDS += $(O)/selftests/cli/mklarge
