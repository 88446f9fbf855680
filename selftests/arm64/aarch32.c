// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit program without a C library, whose calls are known: _start > outer > middle, and then
 * by turns leaf, which has no frame of its own, and a system call.
 */
#define FRAME __attribute__((noinline)) static

#define GETPPID 64

static volatile unsigned int sink;

FRAME void leaf(unsigned int rounds)
{
	while (rounds--)
		sink++;
}

/* Thumb code keeps its frame pointer in r7, which also carries a call's number. */
FRAME void call_kernel(void)
{
#ifndef __thumb__
	register long number __asm__("r7") = GETPPID;

	__asm__ volatile("svc #0" : : "r"(number) : "r0", "memory");
#endif
	sink++;
}

FRAME void middle(void)
{
	leaf(20000 + sink % 2);
	for (int i = 0; i < 10; i++)
		call_kernel();
	sink++;
}

FRAME void outer(void)
{
	middle();
	sink++;
}

void _start(void);

void _start(void)
{
	for (;;)
		outer();
}
