# SPDX-License-Identifier: GPL-2.0
LIBS += -lipt -lZydis
