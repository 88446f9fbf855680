# SPDX-License-Identifier: GPL-2.0
cli_NEEDS := $(O)/selftests/cli/mkrecording $(O)/selftests/cli/mklarge
BENCHES += selftests/bench/reports
BENCH_NEEDS += $(O)/selftests/cli/mklarge
