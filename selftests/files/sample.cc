// SPDX-License-Identifier: GPL-2.0
/* A program whose functions the tests look for. */
#include <cstdio>
#include <cstdlib>

namespace shapes
{
static inline __attribute__((always_inline)) void inner(int n)
{
	__asm__ volatile("mark_inner: nop" : : "r"(n));
}

inline __attribute__((always_inline)) void middle(int n)
{
	inner(n + 1);
	puts("middle");
}
} // namespace shapes

extern "C" {
static __attribute__((noinline)) void hidden(int n)
{
	shapes::middle(n);
	puts("hidden");
}

__attribute__((noinline)) int exported(int n)
{
	hidden(n);
	return abs(n) + 1;
}
}

int main(int argc, char **argv)
{
	return exported(argc);
}
