# SPDX-License-Identifier: GPL-2.0
obj-m := guestcc.o

guestcc-y := $(addprefix kmod/, main.o session.o events.o tick.o allowance.o sample.o stack.o \
	identity.o ring.o threads.o vcpu.o census.o ram.o plan.o table.o)
guestcc-y += $(addprefix kmod/unwind/, unwind.o edge_x86.o edge_arm64.o frames_arm32.o memory.o \
	paging.o paging_x86.o paging_arm.o)
guestcc-$(CONFIG_X86_64) += $(addprefix kmod/arch/x86/, common.o svm.o vmx.o)
guestcc-$(CONFIG_ARM64) += kmod/arch/arm64/hooks.o

ccflags-y := -I$(src)/include -I$(src)/kmod $(if $(WERROR),-Werror)
include $(src)/kmod/compat/Kbuild.include
