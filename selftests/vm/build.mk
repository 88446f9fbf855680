# SPDX-License-Identifier: GPL-2.0
# What the emulated hosts load: the module for each of their kernels, built strictly.

ARM64 := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-

.PHONY: FORCE
$(O)/hold-keys: selftests/vm/hold_keys.c
	$(Q)mkdir -p $(@D) && $(CC) -O2 -o $@ $<

$(O)/host-%/guestcc.ko: FORCE $(O)/hold-keys
	$(Q)+scripts/build-module "$$(selftests/vm/kernel $* kdir)" $(@D) -s WERROR=1 \
		$(if $(filter arm64-%,$*),$(ARM64)) \
		$(if $(shell command -v sparse),C=1 CF=-Wsparse-error)

HOST_MODULES := $(O)/host-6.1/guestcc.ko $(O)/host-6.12/guestcc.ko
