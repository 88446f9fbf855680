#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Small qcow2 images, and the start of an XFS with a folder and a link.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin
cd "$1"
head -c 20000 /usr/bin/perl >raw
qemu-img convert -O qcow2 -o cluster_size=512 raw plain
qemu-img convert -O qcow2 -c -o cluster_size=512 raw zlib
qemu-img convert -O qcow2 -c -o cluster_size=512,compression_type=zstd raw zstd
qemu-img convert -O qcow2 -o cluster_size=16k,extended_l2=on raw extended
{
	printf '%s\n' /dev/null '0 0' 'd--755 0 0' 'a d--755 0 0'
	seq -f 'f%g ---644 0 0 /dev/null' 30
	printf '%s\n' '$' 'b l--777 0 0 a/f3' '$'
} >raw
truncate -s 320M xfs
mkfs.xfs -qf -b size=1024 -p raw xfs
truncate -s 80k xfs
rm raw
