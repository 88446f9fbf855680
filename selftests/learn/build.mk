# SPDX-License-Identifier: GPL-2.0

$(O)/guest/%/ram: selftests/learn/save-ram $(O)/guest/%/initramfs
	$(call say,BOOT)
	$(Q)$< $(@D) $@

$(O)/guest/%/vmlinux:
	$(Q)mkdir -p $(@D) && ln -sf "$$(selftests/vm/kernel $* vmlinux)" $@

$(O)/selftests/learn/damage_test $(O)/selftests/learn/cost: $(O)/selftests/learn/saved.o

learn_NEEDS := $(addprefix $(O)/guest/, 6.12/ram 6.12/vmlinux 6.1/vmlinux)

BENCHES += selftests/bench/learning.sh
BENCH_NEEDS += $(O)/guest/6.1/ram $(O)/guest/6.12/ram $(O)/selftests/learn/cost
