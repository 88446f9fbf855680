# SPDX-License-Identifier: GPL-2.0
PKGS += libelf libdw liblzma
LIBS += -liberty
