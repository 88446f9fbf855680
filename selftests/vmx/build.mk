# SPDX-License-Identifier: GPL-2.0
# The tests of selftests/kmod, as they are, on kvm_intel.

vmx_NEEDS = $(HOST_MODULES) $(addprefix $(O)/selftests/kmod/,modes_x86_test stacks_test time_test)
vmx_TESTS := selftests/kmod/in-host@6.12+vmx@1@modes_x86

LONG_NEEDS += $(vmx_NEEDS) $(O)/guest/6.12-cloud/initramfs
LONG_TESTS += selftests/vmx/linux
LONG_TESTS += $(foreach host,6.12+vmx@1 6.12+vmx@0 6.1+vmx@1 6.1+vmx@0, \
	selftests/kmod/in-host@$(host)@modes_x86@stacks@time)
