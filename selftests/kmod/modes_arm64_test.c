// SPDX-License-Identifier: GPL-2.0
/* Every granule, address size and frame layout of an arm64 guest. */
#include "kmod/modes.h"

/* clang-format off */
MODE(granule_4k, "4k-48");
MODE(granule_4k_39_bits_signed, "4k-39-signed");
MODE(granule_4k_52_bits_signed, "4k-52-signed");
MODE(blocks_2m_and_a_leaf, "4k-2m-leaf");
MODE(blocks_1g, "4k-1g");
MODE(granule_16k, "16k-47");
MODE(granule_16k_signed_leaf, "16k-48-signed-leaf");
MODE(granule_16k_52_bits_blocks, "16k-52-32m");
MODE(granule_64k, "64k-42");
MODE(granule_64k_blocks_signed, "64k-48-512m-signed");
MODE(granule_64k_52_bits_signed, "64k-52-signed");
MODE(top_byte_ignored, "tagged");
MODE(top_byte_ignored_signed, "tagged-signed");
MODE(mmu_off, "mmu-off");
MODE(arm_gcc_short_tables, "arm-gcc");
MODE(arm_apcs_sections, "arm-apcs");
MODE(arm_aapcs_long_tables, "arm-aapcs");
MODE(thumb_blocks, "thumb");
MODE(thumb_leaf, "thumb-leaf");
/* clang-format on */

TEST_HARNESS_MAIN
