// SPDX-License-Identifier: GPL-2.0
/* In a guest: kexec KERNEL INITRAMFS COMMAND-LINE boots that kernel at once. */
#include <fcntl.h>
#include <linux/reboot.h>
#include <stdio.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc == 4 && !syscall(SYS_kexec_file_load, open(argv[1], O_RDONLY),
				  open(argv[2], O_RDONLY), strlen(argv[3]) + 1, argv[3], 0))
		reboot(LINUX_REBOOT_CMD_KEXEC);
	perror("kexec");
	return 1;
}
