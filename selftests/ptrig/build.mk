# SPDX-License-Identifier: GPL-2.0
# Guest sideband from a stock guest, in an emulated host.
INSIDE += selftests/ptrig/stock_test.sh
LONG_TESTS += selftests/ptrig/in-host
LONG_NEEDS += $(O)/host-6.12/guestcc.ko $(O)/selftests/ptrig/stepper $(call guest_of,6.1)

$(O)/selftests/ptrig/stepper: $(O)/selftests/ptrig/gdb.o \
	$(addprefix $(O)/selftests/pt/gen/,execution.o tracer.o recorder.o)

GUEST_PROGRAMS += $(GUEST)/bin/pingpong
$(GUEST)/root.img: $(GUEST)/bin/pingpong
$(GUEST)/bin/pingpong: selftests/ptrig/pingpong.c
	$(GUEST_CC) -no-pie -O1 -fno-inline
