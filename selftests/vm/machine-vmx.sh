# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of selftests/vm/host
# An Intel host under Bochs, with one CPU and no PMU. Bochs shares no folders, so the host gets a
# disk with copies of the programs that tests use, and the working directory is copied back.

PATH=$PATH:/usr/sbin:/sbin
busybox=$(type -P busybox)
modules=(ata_piix sd_mod crc32c_generic ext4 kvm_intel)

# The build's programs, the shell and what they load. Busybox stands in for the rest.
list_files() {
	local programs

	mapfile -t programs < <(
		find "$build/guestcc" "$build/selftests/kmod" -type f -executable
		type -P bash grep sed setpriv unshare script timeout stat
		[[ ! -d $build/guest ]] || type -P qemu-system-x86_64 qemu-img
	)
	printf '%s\n' "${programs[@]}" "$module" "$(dirname "$here")"
	ldd "${programs[@]}" | awk '/^\t/ && $(NF - 1) ~ /^\// { print $(NF - 1) }'
	[[ ! -d $build/guest ]] || printf '%s\n' "$build/guest/6.12-cloud/"{vmlinuz,initramfs} \
		/usr/share/qemu/{linuxboot_dma,kvmvapic}.bin /usr/share/seabios
}

make_disk() {
	local root=$work/root name

	mkdir -p "$root"/{proc,sys,dev,run,usr/{bin,sbin,lib,lib64}} "$root$out"
	for name in bin sbin lib lib64; do
		ln -s "usr/$name" "$root/$name"
	done
	list_files | sort -u | tar -ch --ignore-failed-read -T - 2>/dev/null | tar -x -C "$root" --keep-directory-symlink
	cp "$busybox" "$root/usr/bin"
	for name in $(busybox --list); do
		[[ -e $root/usr/bin/$name ]] || ln -s busybox "$root/usr/bin/$name"
	done
	# Whole cylinders of 16 heads and 63 sectors.
	mke2fs -q -t ext4 -O ^has_journal -d "$root" "$work/disk" $((1000 * 16 * 63 / 2)) >/dev/null
}

# Checking a module's BTF and signature would take a third of the boot.
repack_initramfs() {
	for file in modules/*.ko; do
		objcopy -R .BTF "$file"
	done
	find . | cpio --quiet -o -H newc >../initramfs.cpio
}

make_cd() {
	mkdir "$work/cd"
	cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 "$work/cd"
	cp "$("$here/kernel" "$kernel" image)" "$work/cd/linux"
	cp "$work/initramfs.cpio" "$work/cd/initrd"
	echo "default linux initrd=initrd nokaslr rodata=off $append" >"$work/cd/isolinux.cfg"
	xorriso -as mkisofs -quiet -o "$work/cd.iso" -b isolinux.bin -no-emul-boot -boot-load-size 4 \
		-boot-info-table "$work/cd" 2>/dev/null
}

boot() {
	make_disk
	repack_initramfs
	make_cd
	cd "$work" || return
	cat >bochsrc <<-END
		cpu: model=corei7_haswell_4770, ips=100000000, ignore_bad_msrs=1
		clock: sync=none
		memory: guest=1024, host=1024
		display_library: term
		ata0-master: type=disk, path=disk, mode=flat
		ata1-master: type=cdrom, path=cd.iso, status=inserted
		boot: cdrom
		com1: enabled=1, mode=file, dev="$out/console.log"
		com2: enabled=1, mode=file, dev=output
		sound: driver=dummy
		speaker: enabled=0
		log: /dev/null
		panic: action=fatal
	END
	echo c >commands
	: >output
	TERM=dumb timeout --foreground -s KILL "$timeout" bochs -q -f bochsrc -rc commands </dev/null >"$out/bochs.log" 2>&1 &
	tail -n +1 -f --pid=$! output
	mkdir back
	debugfs -R "rdump \"$out\" back" disk 2>/dev/null
	cp -r back/*/. "$out"
}
