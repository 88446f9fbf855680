// SPDX-License-Identifier: GPL-2.0
/*
 * A program to trace: recursion deeper than the CPU's return stack, indirect calls, a jump table
 * and system calls. It needs no library, so that it builds for 32 bits anywhere. SALT makes builds
 * that have different code at the same addresses.
 */
static volatile unsigned int state = SALT;

static void system_call(long number)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : "+a"(number) : "D"(0) : "rcx", "r11", "memory");
#else
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(0) : "memory");
#endif
}

static void mix(void)
{
	state = state * 1103515245 + 12345;
#if SALT > 1
	if (state >> 20 & 1)
		state ^= SALT;
#endif
}

static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	mix();
}

static void spin(void)
{
	for (unsigned int i = state >> 27; i; i--)
		state += i;
}

static void ask_kernel(void)
{
	system_call(sizeof(long) == 8 ? 39 : 20); /* getpid() */
}

static void work(void)
{
	static void (*const jobs[])(void) = { mix, spin, ask_kernel, mix };

	mix();
	switch (state >> 16 & 7) {
	case 0:
		descend(state >> 28);
		break;
	case 1:
		state++;
		break;
	case 2:
		spin();
		break;
	case 3:
		state ^= 5;
		break;
	case 4:
		state *= 3;
		break;
	default:
		jobs[state >> 24 & 3]();
	}
}

void _start(void);

void _start(void)
{
	descend(80);
	for (int i = 0; i < 300; i++)
		work();
	system_call(sizeof(long) == 8 ? 60 : 1); /* exit() */
}
