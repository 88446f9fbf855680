#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Files come back byte for byte from images that mkfs, sfdisk and qemu-img made.
# shellcheck source=selftests/tap.sh
. "$(dirname "$0")/../tap.sh"

PATH=$BUILD/selftests/files:$PATH:/usr/sbin:/sbin
PROGRAM=/usr/bin/perl
UUID=01234567-89ab-cdef-0123-456789abcdef

# No page is left all zeros, which mkfs would make a hole.
make_root() {
	mkdir -p root/usr/bin
	ln -s usr/bin root/bin
	{
		head -c 4096 $PROGRAM
		head -c 3000001 /dev/urandom
	} >root/usr/bin/program
}

# make_ext4 IMAGE MKFS_OPTIONS...
make_ext4() {
	[[ -d root ]] || make_root
	mke2fs -q -t ext4 -U $UUID -d root "${@:2}" "$1" 16M >/dev/null
}

ext4_inode() {
	debugfs -R 'stat /usr/bin/program' "$1" 2>/dev/null | awk '/^Inode:/ { print $2 }'
}

# make_xfs IMAGE NEIGHBOURS MKFS_OPTIONS...: the program is the last of its folder.
make_xfs() {
	[[ -d root ]] || make_root
	{
		printf '%s\n' /dev/null '0 0' 'd--755 0 0' 'bin l--777 0 0 /usr/../usr/bin' \
			'usr d--755 0 0' 'bin d--755 0 0'
		seq -f 'neighbour%g ---644 0 0 /dev/null' "$2"
		printf '%s\n' 'program ---755 0 0 root/usr/bin/program' '$' '$' '$'
	} >prototype
	rm -f "$1"
	truncate -s 320M "$1"
	mkfs.xfs -q -p prototype "${@:3}" "$1" >/dev/null 2>&1
}

# xfs_field IMAGE FIELD
xfs_field() {
	xfs_db -r -c 'path /usr/bin/program' -c "print $2" "$1" | awk '{ print $3 }'
}

expect_found() {
	probe --ran root/usr/bin/program "$@" cat | cmp - root/usr/bin/program
}

expect_not_found() {
	local status=0

	probe --ran root/usr/bin/program "$@" cat >found || status=$?
	expect_eq 1 $status
}

# expect_advice REGEX OPTIONS...
expect_advice() {
	probe --ran root/usr/bin/program --resident 0 --path /bin/program --uuid $UUID "${@:2}" name 2>said
	expect_match "$1.*--guestmount" said
	expect_eq 1 "$(wc -l <said)"
}

test_ext4_by_inode_and_by_path() {
	local options

	for options in '-b 4096' '-b 1024' '-O ^extent,^64bit' '-O bigalloc' '-O meta_bg,^resize_inode'; do
		rm -f disk
		# shellcheck disable=SC2086 # several words
		make_ext4 disk $options
		expect_found --disk disk --uuid $UUID --inode "$(ext4_inode disk)"
		expect_found --disk disk --path /bin/program
	done
}

test_ext4_file_in_many_extents() {
	make_root
	mkdir filler
	head -c 8M /dev/urandom | split -b 8k -a 4 -d - filler/
	mke2fs -q -t ext4 -b 4096 -N 2048 -d filler disk 16M >/dev/null
	{
		seq -f 'rm %04g' 0 2 1023
		echo 'write root/usr/bin/program program'
	} | debugfs -w -f - disk >/dev/null 2>&1
	debugfs -R 'stat program' disk >layout 2>&1
	expect_match ETB0 layout
	expect_found --disk disk --path /program
}

test_xfs_by_inode_and_by_path() {
	local options

	for options in '0' '50' '600' '50 -i nrext64=1' '600 -m crc=0' '50 -b size=1024 -n size=8192'; do
		# shellcheck disable=SC2086 # several words
		make_xfs disk $options
		expect_found --disk disk --uuid "$(blkid -p -s UUID -o value disk)" \
			--inode "$(xfs_db -r -c 'path /usr/bin/program' -c inode disk | awk '{ print $NF }')" \
			--generation "$(xfs_field disk core.gen)"
		expect_found --disk disk --path /bin/program
	done
}

# mkfs never scatters a file, but it does a folder that grows between other files' blocks.
test_xfs_extents_in_a_btree() {
	make_root
	echo x >small
	{
		printf '%s\n' /dev/null '0 0' 'd--755 0 0'
		seq -f "$(printf 'n%.0s' {1..200})%g ---644 0 0 small" 1200
		printf '%s\n' 'program ---755 0 0 root/usr/bin/program' '$'
	} >prototype
	truncate -s 320M disk
	mkfs.xfs -q -p prototype disk
	xfs_db -r -c 'path /' -c 'print core.format' disk >format
	expect_match btree format
	expect_found --disk disk --path /program
}

test_gpt_mbr_and_logical_partitions() {
	local table

	make_ext4 volume
	for table in 'label: gpt\n2048,2048\n16384,32768' 'label: dos\n2048,2048\n16384,32768' \
		'label: dos\n2048,2048\n4096,,E\n8192,2048\n16384,32768'; do
		rm -f disk
		truncate -s 32M disk
		printf '%b\n' "$table" | sfdisk -q --no-tell-kernel disk
		dd if=volume of=disk bs=1M seek=8 conv=notrunc,sparse status=none
		expect_found --disk disk --path /bin/program
	done
}

test_gpt_with_sectors_of_4096_bytes() {
	make_ext4 volume -b 4096
	truncate -s 32M disk
	printf '%s\n' g n 1 2048 +16M w | fdisk -b 4096 disk >/dev/null
	dd if=volume of=disk bs=1M seek=8 conv=notrunc,sparse status=none
	expect_found --disk disk --path /bin/program
}

test_block_device() {
	local device

	make_ext4 disk
	device=$(losetup --find --show --read-only disk) || skip "no loop device can be made here"
	# An open device stays until it is closed.
	exec 9<"$device"
	losetup --detach "$device"
	expect_found --path /bin/program
}

test_qcow2_of_every_kind() {
	local options

	make_root
	base64 /dev/urandom | head -c 1M >>root/usr/bin/program || true
	make_ext4 raw
	for options in '' '-o compat=0.10' '-o cluster_size=512' '-o cluster_size=2M' '-c' \
		'-c -o compression_type=zstd' '-o extended_l2=on' '-o preallocation=metadata'; do
		# shellcheck disable=SC2086 # several words
		qemu-img convert -O qcow2 $options raw disk
		expect_found --disk disk --path /bin/program
	done
}

# The truth is what QEMU reads from the chain.
test_overlays_hide_their_backing_files() {
	local options at

	make_ext4 base -b 4096
	at=$(($(debugfs -R 'bmap /usr/bin/program 100' base 2>/dev/null) * 4096))
	mkdir above
	for options in extended_l2=off extended_l2=on; do
		qemu-img create -q -f qcow2 -b base -F raw middle
		qemu-io -c "write -P 1 $at 300k" middle >/dev/null
		qemu-img create -q -f qcow2 -o $options -b ../middle -F qcow2 above/top
		qemu-io -c "write -P 2 $((at + 8192)) 4k" -c "write -z $((at + 65536)) 600k" above/top >/dev/null
		qemu-img convert above/top flat
		debugfs -R 'dump /usr/bin/program root/usr/bin/program' flat 2>/dev/null
		expect_found --disk base --disk above/top --disk middle --path /bin/program
	done
}

test_a_backing_name_is_never_opened() {
	make_ext4 secret
	qemu-img create -q -f qcow2 -b "$PWD/secret" -F raw disk
	strace -f -o calls -e trace=%file probe --ran root/usr/bin/program --disk disk \
		--path /bin/program cat >found && fail "it was read"
	expect_match '/proc/self/fd' calls
	expect_no_match secret calls
	expect_advice 'has a backing file that the VMM does not have open' --disk disk
}

test_backing_files_in_a_circle_end() {
	make_root
	qemu-img create -q -f qcow2 -u -b two -F qcow2 one 16M
	qemu-img create -q -f qcow2 -u -b one -F qcow2 two 16M
	expect_not_found --disk one --disk two --path /bin/program
}

test_disks_are_opened_read_only_and_never_locked() {
	make_ext4 disk
	strace -f -o calls flock disk probe --ran root/usr/bin/program --disk disk --path /bin/program cat >found
	cmp found root/usr/bin/program
	expect_no_match 'O_RDWR|O_WRONLY|SETLK|F_SETLEASE' calls
	expect_eq 1 "$(grep -c ' flock(' calls)"
}

test_a_file_that_the_vmm_only_writes_is_no_disk() {
	make_ext4 log
	expect_not_found --path /bin/program 9>>log
	expect_found --path /bin/program 9<>log
}

test_a_reused_inode_is_refused() {
	make_ext4 disk
	expect_not_found --disk disk --inode "$(ext4_inode disk)" --generation 1
	expect_not_found --disk disk --inode "$(ext4_inode disk)" --uuid "${UUID/0/f}"
}

test_an_older_build_on_the_disk_is_refused() {
	make_ext4 disk
	dd if=/usr/bin/env of=root/usr/bin/program bs=4096 count=1 conv=notrunc status=none
	expect_not_found --disk disk --inode "$(ext4_inode disk)" --path /bin/program --resident 50
}

test_ram_is_newer_than_the_disk_and_fills_its_holes() {
	make_ext4 disk -b 4096
	debugfs -w -R 'punch /usr/bin/program 10 20' disk 2>/dev/null
	expect_not_found --disk disk --inode "$(ext4_inode disk)"
	echo changed | dd of=root/usr/bin/program bs=1 seek=4000 conv=notrunc status=none
	expect_found --disk disk --inode "$(ext4_inode disk)" --resident 100
}

test_text_is_put_together_from_ram_and_disk() {
	mkdir -p root/usr/bin
	seq 100000 >root/usr/bin/program
	make_ext4 disk
	probe --ran root/usr/bin/program --disk disk --inode "$(ext4_inode disk)" --resident 50 text >found
	cmp found root/usr/bin/program
}

test_unreadable_disks_get_one_line_of_advice() {
	make_root
	truncate -s 20M luks unknown
	printf key | cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 luks -
	expect_advice 'luks is encrypted' --disk luks
	qemu-img create -q -f qcow2 --object secret,id=key,data=key \
		-o encrypt.format=aes,encrypt.key-secret=key disk 16M
	expect_advice 'disk is encrypted' --disk disk
	expect_advice 'on no ext4 or XFS disk' --disk unknown
	mkfs.minix unknown >/dev/null
	expect_advice 'unknown holds minix' --disk unknown
}

test_damaged_file_systems_do_no_harm() {
	local status refused=0

	make_ext4 sound -b 1024 -O ^metadata_csum
	for seed in {1..40}; do
		cp --sparse=always sound disk
		perl -e 'srand shift; open F, "+<disk"; for (1..20) { seek F, 1024 + rand 1200, 0; print F chr rand 256 }' "$seed"
		status=0
		timeout 30 probe --ran root/usr/bin/program --disk disk --path /bin/program cat >found || status=$?
		((status < 2)) || fail "status $status with seed $seed"
		refused=$((refused + status))
	done
	((refused > 0)) || fail "the damage was never noticed"
}

run_tests
