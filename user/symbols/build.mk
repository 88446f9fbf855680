# SPDX-License-Identifier: GPL-2.0
PKGS += libelf
LIBS += -liberty
