# SPDX-License-Identifier: GPL-2.0
# The exports in the programs that read them, which are large downloads.

LONG_TESTS += selftests/viewers/viewers_test.sh
LONG_NEEDS += $(O)/selftests/cli/mkrecording
