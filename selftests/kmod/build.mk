# SPDX-License-Identifier: GPL-2.0

KMOD_OUT := $(O)/selftests/kmod
TINYVM_ARCH := $(if $(filter arm64,$(ARCH)),arm64,x86)
TINYVM := $(addprefix $(KMOD_OUT)/, tinyvm.o tinyvm_$(TINYVM_ARCH).o guest_$(TINYVM_ARCH).o)
KMOD_TESTS := $(patsubst %.c,$(O)/%,$(wildcard selftests/kmod/*_test.c))

$(KMOD_OUT)/%.o: selftests/kmod/%.S selftests/kmod/guest_code.inc
	$(call say,AS)
	@mkdir -p $(@D)
	$(Q)$(CC) -Wa,-I$(@D),-I$(<D) -c -o $@ $<

$(KMOD_TESTS): $(TINYVM) $(KMOD_OUT)/recorded.o $(KMOD_OUT)/device.o
$(KMOD_OUT)/tinyvmm: $(TINYVM)
$(KMOD_OUT)/worst_x86: $(TINYVM) $(KMOD_OUT)/recorded.o

$(KMOD_OUT)/guest_arm64.o: $(patsubst %,$(KMOD_OUT)/guest_%.bin,gcc apcs aapcs thumb thumb_leaf)
$(KMOD_OUT)/guest_%.bin: selftests/kmod/guest_arm32.S selftests/kmod/guest_code.inc
	@mkdir -p $(@D)
	$(Q)arm-linux-gnueabihf-as -I$(<D) -o $@ $< && arm-linux-gnueabihf-objcopy -O binary -j .text.$* $@

$(O)/host-%/nmi/inject_nmi.ko: $(wildcard selftests/kmod/nmi/*)
	$(Q)mkdir -p $(@D) && cp $^ $(@D)
	$(Q)+$(MAKE) -s -C "$$(selftests/vm/kernel $* kdir)" M=$(abspath $(@D)) O= \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules

INSIDE += $(KMOD_TESTS) $(wildcard selftests/kmod/*_test.sh)
kmod_NEEDS = $(HOST_MODULES) $(HOST_MODULES:guestcc.ko=nmi/inject_nmi.ko) \
	 $(KMOD_OUT)/tinyvmm $(KMOD_OUT)/guest_code
kmod_TESTS := selftests/kmod/in-host@6.12@1 \
	$(foreach host,6.1@1 6.1@0 6.12@0,selftests/kmod/in-host@$(host)@modes_x86@stacks@time@record)

LONG_TESTS += $(foreach host,6.1@0 debug@1 debug@0 6.12-rt@1,selftests/kmod/in-host@$(host)) \
	selftests/kmod/hostile selftests/kmod/in-host@6.12@1@scale
LONG_NEEDS += $(foreach host,debug 6.12-rt,$(addprefix $(O)/host-$(host)/,guestcc.ko nmi/inject_nmi.ko))
