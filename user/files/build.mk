# SPDX-License-Identifier: GPL-2.0
PKGS += blkid ext2fs libzstd zlib
