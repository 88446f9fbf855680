#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A loop with a call, an indirect call and a system call, then one packet of most kinds.
set -eu
for choice in 0 1 2 3 4 5 6 7; do
	{
		printf '%b' "\\0$choice" '\x90\xe8\x08\0\0\0\x75\xf8\xff\xd0\x0f\x05\xeb\xf2\x90\xc3'
		head -c 112 /dev/zero
		printf '%b' '\x7e\x59\x01\x0c\x2d\x0e\x10\x0b\x06\x01\x31\x0c\x10\x99\x21\x3d\x01\x10\x7e\x02\x43\1\1\0\0\0\0' \
			'\x3d\0\x10\x2d\0\x10\x02\xf3\x3d\0\x10\x02\xa3\xff\xff\0\0\0\0\x02\x03\x18\0\x02\xc8\1\0\0\0\0'
	} >"$1/loop-$choice"
done
