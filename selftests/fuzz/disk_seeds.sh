#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Small qcow2 images, and the start of an XFS for each form of a folder.
set -euo pipefail

PATH=$PATH:/usr/sbin:/sbin

# make_xfs NAME SIZE FILES NAME_LENGTH MKFS_OPTIONS... Any other folder would lie far from the start.
make_xfs() {
	echo x >raw
	{
		printf '%s\n' /dev/null '0 0' 'd--755 0 0' 'link l--777 0 0 ../file'
		seq -f "%0$4g ---644 0 0 raw" "$3"
		printf '%s\n' 'file ---644 0 0 raw' '$'
	} >prototype
	truncate -s 320M "$1"
	mkfs.xfs -qf -p prototype "${@:5}" "$1"
	truncate -s "$2" "$1"
}

cd "$1"
head -c 20000 /usr/bin/perl >raw
qemu-img convert -O qcow2 -o cluster_size=512 raw plain
qemu-img convert -O qcow2 -c -o cluster_size=512 raw zlib
qemu-img convert -O qcow2 -c -o cluster_size=512,compression_type=zstd raw zstd
qemu-img convert -O qcow2 -o cluster_size=16k,extended_l2=on raw extended

make_xfs inline 80k 3 1 -b size=1024
make_xfs block 128k 30 20 -b size=1024
make_xfs btree 256k 170 250 -m crc=0 -b size=512 -i size=256
rm raw prototype
