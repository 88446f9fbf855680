# SPDX-License-Identifier: GPL-2.0
# arm64 hosts and guests. Their programs are those of the other suites, built again in $(O)/arm64.

ARM64_MAKE = $(MAKE) --no-print-directory $(ARM64) O=$(O)/arm64 SYSROOT="$$(selftests/vm/arm64-root)"
ARM64_TINY := $(addprefix $(O)/arm64/selftests/kmod/, modes_arm64_test stacks_test time_test tinyvmm)

.PHONY: arm64-tiny
arm64-tiny:
	$(Q)+$(ARM64_MAKE) tool $(ARM64_TINY)
