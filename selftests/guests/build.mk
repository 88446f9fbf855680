# SPDX-License-Identifier: GPL-2.0
# The stock guests: their disk, their initramfs for each kernel, and the programs in both.

GUEST := $(O)/guest
GUEST_CC = @mkdir -p $(@D); $(CC) -O2 -D_GNU_SOURCE -Wall $(if $(WERROR),-Werror) -o $@ $<
GUEST_32 := -m32 -idirafter /usr/include/x86_64-linux-gnu
GUEST_FP := -fno-omit-frame-pointer -no-pie -static -pthread
GUEST_PROGRAMS := $(addprefix $(GUEST)/bin/, chain-alpha chain-omega chain32-alpha chain32-omega \
	plain32 plain-alpha plain-omega kwork peek kexec threads loader plugin-alpha.so plugin-omega.so)

$(GUEST)/bin/chain-%: selftests/guests/chain.c
	$(GUEST_CC) -DNAME=$* $(GUEST_FP)
$(GUEST)/bin/chain32-%: selftests/guests/chain.c
	$(GUEST_CC) -DNAME=$* $(GUEST_FP) $(GUEST_32)
$(GUEST)/bin/plain-%: selftests/guests/chain.c
	$(GUEST_CC) -DNAME=$*
$(GUEST)/bin/plain32: selftests/guests/chain.c
	$(GUEST_CC) -DNAME=narrow $(GUEST_32)
$(addprefix $(GUEST)/bin/,kwork peek kexec): $(GUEST)/bin/%: selftests/guests/%.c
	$(GUEST_CC)
$(GUEST)/bin/kwork32: selftests/guests/kwork.c
	$(GUEST_CC) $(GUEST_FP) $(GUEST_32)
$(GUEST)/bin/loader: selftests/guests/loader.c
	$(GUEST_CC) -fno-omit-frame-pointer
$(GUEST)/bin/plugin-%.so: selftests/guests/plugin.c
	$(GUEST_CC) -DNAME=$* -shared -fPIC
$(GUEST)/bin/threads: selftests/guests/threads.cc
	$(GUEST_CC) -g -lstdc++ -pthread

$(GUEST)/root.img: selftests/vm/guest-image $(GUEST_PROGRAMS)
	$(call say,MKFS)
	$(Q)$< $@ $(GUEST_PROGRAMS) >/dev/null
$(GUEST)/root.qcow2: $(GUEST)/root.img
	$(Q)qemu-img convert -O qcow2 $< $@

$(GUEST)/%/module/omega.ko: $(wildcard selftests/guests/module/*)
	$(Q)mkdir -p $(@D) && cp $^ $(@D)
	$(Q)+$(MAKE) -s -C "$$(selftests/vm/kernel $* kdir)" M=$(abspath $(@D)) O= \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules

GUEST_INITRAMFS := selftests/vm/guest-initramfs selftests/vm/guest-init
$(GUEST)/686/initramfs $(GUEST)/686-pae/initramfs: $(GUEST)/%/initramfs: $(GUEST_INITRAMFS) \
		$(GUEST)/bin/kwork32 $(GUEST)/bin/chain32-alpha
	$(Q)$< $(@D) $* $(filter $(GUEST)/%,$^)
$(GUEST)/%/initramfs: $(GUEST_INITRAMFS) $(GUEST)/%/module/omega.ko
	$(Q)$< $(@D) $* $(@D)/module/*.ko

$(GUEST)/mach/gnumach:
	$(Q)mkdir -p $(@D)
	$(Q)zcat -f "$$(scripts/fetch-debs gnumach-i386 i386 gnumach-image-1.8-486-dbg)"/boot/gnumach-* >$@

guest_of = $(1:%=$(GUEST)/%/initramfs) $(GUEST)/root.img

guests_NEEDS = $(HOST_MODULES) $(call guest_of,6.1 6.12 6.1-cloud 6.12-cloud 686) $(GUEST)/root.qcow2 \
	$(GUEST)/mach/gnumach $(O)/selftests/guests/symbols

BENCHES += selftests/bench/sampling.sh
BENCH_NEEDS += $(O)/host-6.12/guestcc.ko $(call guest_of,6.12-cloud) $(O)/selftests/kmod/worst_x86

# Each host, kind of paging and guest comes up here; "make test-long" has every combination.
STOCK := selftests/guests/stock
guests_TESTS := \
	$(STOCK)@6.12@1@6.12@plain@symbols@mix@chains@modules@changes@short_lived@kernel_only \
	$(STOCK)@6.1@1@6.1@pti,qcow2,4level@symbols@mix@programs \
	$(STOCK)@6.12@0@6.1-cloud@pidns@symbols@mix@chains \
	$(STOCK)@6.1@0@6.12-cloud@pti@symbols@mix@chains \
	$(STOCK)@6.1@1@686@plain@i686@mach \
	$(STOCK)@6.12@1@6.12-cloud@big@boots@footprint@chains@waiting
LONG_TESTS += \
	$(foreach guest,6.1 6.12 6.1-cloud 6.12-cloud,$(foreach traits,plain pti, \
		$(STOCK)@6.12@1@$(guest)@$(traits)@symbols@mix@modules@nmi@like_perf)) \
	$(foreach host,6.1@1 6.1@0 6.12@1 6.12@0, \
		$(STOCK)@$(host)@6.12-cloud@big,pidns@chains $(STOCK)@$(host)@686@plain@i686) \
	$(STOCK)@6.12@1@6.12@perf@programs $(STOCK)@6.12@1@6.12@plain@crowd \
	$(STOCK)@6.12@1@6.12@plain@two_vms@upheavals

.PHONY: demo
demo: $(TOOL) $(O)/host-6.12/guestcc.ko $(call guest_of,6.12)
