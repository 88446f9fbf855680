# SPDX-License-Identifier: GPL-2.0
#
#   make            the tool and guestcc.ko; KDIR=, ARCH= and CROSS_COMPILE= work as in kbuild
#                   SYSROOT= holds the libraries for a cross build, if multiarch does not
#   make tool       only the tool
#   make test       the tests; SUITES= names some of the folders of selftests/
#   make test-long  those that are too slow for every change
#   make lint       formatting and static analysis
#   make bench      the figures in Documentation/performance.md
#
# A folder of user/ or selftests/ adds its libraries, programs and tests in its own build.mk.

O ?= build$(if $(ARCH),/$(ARCH))
KDIR ?= /lib/modules/$(shell uname -r)/build
ifeq ($(origin CC),default)
CC := $(CROSS_COMPILE)gcc
endif
AR := $(CROSS_COMPILE)ar
PKG_CONFIG ?= $(if $(and $(CROSS_COMPILE),$(shell command -v $(CROSS_COMPILE)pkg-config)),$(CROSS_COMPILE))pkg-config
ifdef SYSROOT
# Debian's cross compilers would take some of the C library's headers from a copy of their own.
override CC += --sysroot=$(SYSROOT) -isystem $(SYSROOT)/usr/include \
	-isystem $(SYSROOT)/usr/include/$(CROSS_COMPILE:-=)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(subst $() ,:,$(wildcard \
	$(SYSROOT)/usr/lib/*/pkgconfig $(SYSROOT)/usr/*/pkgconfig)) pkg-config
endif
CFLAGS ?= -O2 -g

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all tool module tests test test-long lint bench clean

PKGS := glib-2.0 libxxhash
LIBS := -pthread -lm
include $(wildcard user/*/build.mk)

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-sign-compare $(if $(WERROR),-Werror)
INCLUDES := -D_GNU_SOURCE -Iinclude -Iuser -Ikmod -I$(O)/generated \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PKGS)))
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(INCLUDES) $(CPPFLAGS) $(CFLAGS)
ALL_LIBS := -Wl,--as-needed $(LIBS) $(shell $(PKG_CONFIG) --libs $(PKGS))
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o %.a,$^) $(ALL_LIBS)

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-7s %s\n' $(1) $@)

CLI_SRCS := $(wildcard user/cli/*.c)
LIB_SRCS := $(filter-out $(CLI_SRCS),$(shell find user kmod/unwind -name '*.c' | sort))
LIB := $(O)/libguestcc.a
TOOL := $(O)/guestcc

# A native build is also linked from here, for "insmod guestcc.ko" and "./guestcc".
link_here = $(if $(filter build,$(O)),$(Q)ln -sf $(1) .)

all: tool module
tool: $(TOOL)
	$(call link_here,$<)

$(O)/%.o: %.c | $(GENERATED)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(LIB): $(LIB_SRCS:%.c=$(O)/%.o)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsTP $@ $^

$(TOOL): $(CLI_SRCS:%.c=$(O)/%.o) $(LIB)
	$(call say,LD)
	$(Q)$(LINK)

module:
	$(Q)+scripts/build-module $(KDIR) $(O)/module
	$(call link_here,$(O)/module/guestcc.ko)

lint: $(GENERATED)
	$(Q)scripts/lint $(ALL_CFLAGS) $(TEST_CFLAGS)

clean:
	rm -rf $(O) guestcc guestcc.ko

-include selftests/build.mk
include $(wildcard packaging/build.mk)
-include $(shell find $(O)/user $(O)/kmod $(O)/selftests -name '*.d' 2>/dev/null)
