// SPDX-License-Identifier: GPL-2.0
/* In a guest: for each address on standard input, prints it and the 8 bytes of kernel before it. */
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[64];
	} core;
	int fd = open("/proc/kcore", O_RDONLY);
	unsigned long addr, bytes;

	if (read(fd, &core, sizeof(core)) != sizeof(core))
		return 1;
	while (scanf("%lx", &addr) == 1) {
		for (int i = 0; i < core.header.e_phnum && i < 64; i++) {
			const Elf64_Phdr *segment = &core.segments[i];
			unsigned long within = addr - 8 - segment->p_vaddr;

			if (within < segment->p_memsz &&
			    pread(fd, &bytes, 8, segment->p_offset + within) == 8)
				printf("%lx %016lx\n", addr, __builtin_bswap64(bytes));
		}
	}
	return 0;
}
