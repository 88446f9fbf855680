# SPDX-License-Identifier: GPL-2.0
UNWIND_TARGETS := $(O)/selftests/unwind/tour64 $(O)/selftests/unwind/tour32 \
	$(O)/selftests/unwind/threads
unwind_NEEDS := $(UNWIND_TARGETS) $(O)/selftests/unwind/compare

$(O)/selftests/unwind/tour%: selftests/unwind/tour.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)gcc -m$* -O2 $(WARNINGS) -idirafter /usr/include/x86_64-linux-gnu -Wl,-z,lazy -o $@ $<

$(O)/selftests/unwind/threads: selftests/unwind/threads.cc
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)g++ -O2 -s -pthread -Wall $(if $(WERROR),-Werror) -o $@ $<
