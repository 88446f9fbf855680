# SPDX-License-Identifier: GPL-2.0

INSIDE += selftests/install/main_job_test.sh
install_NEEDS := man
# DKMS compiles the module under emulation, which takes many minutes.
LONG_TESTS += selftests/install/in-host
LONG_NEEDS += $(O)/host-6.12/guestcc.ko $(O)/guest/6.12/initramfs $(O)/guest/root.img
