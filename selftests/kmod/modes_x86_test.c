// SPDX-License-Identifier: GPL-2.0
#include "kmod/modes.h"

MODE(level4, "4level");
MODE(level4_2m, "4level-2m");
MODE(level4_1g, "4level-1g");
MODE(level5, "5level");
MODE(compat, "compat");
MODE(unpaged, "unpaged");
MODE(bit32, "32bit");
MODE(bit32_pse, "32bit-pse");
MODE(pae, "pae");
MODE(pae_2m, "pae-2m");
MODE(segments, "segments");

TEST_HARNESS_MAIN
