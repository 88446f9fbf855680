# SPDX-License-Identifier: GPL-2.0
files_NEEDS := $(O)/selftests/files/probe
