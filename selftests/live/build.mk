# SPDX-License-Identifier: GPL-2.0
# The commands that look at running VMs, in an emulated host.

INSIDE += $(wildcard selftests/live/*_test.sh)
live_NEEDS = $(O)/host-6.12/guestcc.ko $(O)/selftests/kmod/tinyvmm \
	$(call guest_of,6.1 6.12)
live_TESTS := selftests/live/in-host@tiny selftests/live/in-host@stock
