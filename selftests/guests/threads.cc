// SPDX-License-Identifier: GPL-2.0
// A C++ guest program without frame pointers: two threads sort, and a third reads the vDSO's clock
// from within a signal handler. All hold a secret on their stacks.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <random>
#include <thread>
#include <vector>

namespace shop
{
struct Sorter {
	std::vector<unsigned> items = std::vector<unsigned>(20000);
	std::mt19937 dice;

	__attribute__((noipa)) void round()
	{
		std::generate(items.begin(), items.end(), std::ref(dice));
		std::sort(items.begin(), items.end());
	}
};

__attribute__((noipa)) void work()
{
	char secret[64];
	Sorter sorter;

	snprintf(secret, sizeof(secret), "%s-%s-%d", "hunter", "two", 4711);
	for (;;) {
		__asm__ volatile("" : : "r"(secret) : "memory");
		sorter.round();
	}
}

__attribute__((noipa)) void watch_clock(int)
{
	for (struct timespec now;;)
		clock_gettime(CLOCK_MONOTONIC, &now);
}
} // namespace shop

int main()
{
	std::thread first(shop::work), second(shop::work);

	std::signal(SIGUSR1, shop::watch_clock);
	std::raise(SIGUSR1);
	first.join();
	second.join();
}
