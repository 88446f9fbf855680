# SPDX-License-Identifier: GPL-2.0
LIBS += -lZydis
ifeq ($(shell $(CC) -print-file-name=libipt.so),libipt.so)
override CPPFLAGS += -DNO_LIBIPT
else
LIBS += -lipt
endif
