# SPDX-License-Identifier: GPL-2.0
# arm64 hosts and guests. Most programs are those of the other suites, built again in $(O)/arm64.

ARM64_MAKE = $(MAKE) --no-print-directory $(ARM64) O=$(O)/arm64 SYSROOT="$$(selftests/vm/arm64-root)"
ARM64_TINY := $(addprefix $(O)/arm64/selftests/kmod/, modes_arm64_test stacks_test time_test pmu_test tinyvmm)

# arm64-KERNEL: all that it takes to be a host or a guest with that kernel.
.PHONY: arm64-common
arm64-common:
	$(Q)+$(ARM64_MAKE) tool $(ARM64_TINY) $(O)/arm64/guest/arm64-root.img
arm64-6.%: arm64-common $(O)/host-arm64-6.%/guestcc.ko
	$(Q)+$(ARM64_MAKE) $(O)/arm64/guest/$@/initramfs

ARM64_SCENES := arm64_kernel@arm64_programs@aarch32
arm64_NEEDS := arm64-6.1 arm64-6.12
arm64_TESTS := selftests/kmod/in-host@arm64-6.12+vhe@1@modes_arm64@stacks@pmu \
	selftests/guests/stock@arm64-6.1+nvhe@1@arm64-6.1@plain@$(ARM64_SCENES)

LONG_NEEDS += arm64-6.1 arm64-6.12 arm64-6.12-16k
LONG_TESTS += $(foreach host,$(foreach machine,vhe nvhe forced-nvhe,6.1+$(machine) 6.12+$(machine)) \
		6.12-16k+vhe, \
		selftests/kmod/in-host@arm64-$(host)@1@modes_arm64@stacks@pmu@time) \
	selftests/guests/stock@arm64-6.12+vhe@1@arm64-6.12@plain@$(ARM64_SCENES)@arm64_perf \
	selftests/guests/stock@arm64-6.12+nvhe@1@arm64-6.12@pti@$(ARM64_SCENES) \
	selftests/guests/stock@arm64-6.1+vhe@1@arm64-6.12-16k@plain@$(ARM64_SCENES) \
	selftests/guests/stock@arm64-6.12-16k+vhe@1@arm64-6.1@pti@$(ARM64_SCENES)

BENCHES += selftests/bench/arm64_cost
BENCH_NEEDS += arm64-6.12

# For the cross build.
ARM64_GUEST := $(O)/guest
ARM64_PROGRAMS := $(addprefix $(ARM64_GUEST)/bin/, kwork chain-alpha plain-alpha signals aarch32-gcc \
	aarch32-apcs aarch32-clang aarch32-thumb)
AARCH32 = @mkdir -p $(@D); $(1) -O2 -Wall $(if $(WERROR),-Werror) -fno-omit-frame-pointer -nostdlib \
	-static -fno-pie -Wl,--build-id,-z,max-page-size=65536 -o $@ $<
AARCH32_CLANG := clang --target=armv7a-linux-gnueabihf -fuse-ld=lld

$(ARM64_GUEST)/bin/signals: selftests/arm64/signals.c
	$(GUEST_CC) -mbranch-protection=standard
$(ARM64_GUEST)/bin/aarch32-gcc: selftests/arm64/aarch32.c
	$(call AARCH32,arm-linux-gnueabihf-gcc -marm)
$(ARM64_GUEST)/bin/aarch32-apcs: selftests/arm64/aarch32.c
	$(call AARCH32,arm-linux-gnueabihf-gcc -marm -mapcs-frame)
$(ARM64_GUEST)/bin/aarch32-clang: selftests/arm64/aarch32.c
	$(call AARCH32,$(AARCH32_CLANG) -marm)
$(ARM64_GUEST)/bin/aarch32-thumb: selftests/arm64/aarch32.c
	$(call AARCH32,$(AARCH32_CLANG) -mthumb)
$(ARM64_GUEST)/arm64-root.img: selftests/vm/guest-image-arm64 $(ARM64_PROGRAMS)
	$(call say,MKFS)
	$(Q)$< $@ $(ARM64_PROGRAMS) >/dev/null && ln -sf $(@F) $(@D)/root.img
