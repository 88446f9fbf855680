// SPDX-License-Identifier: GPL-2.0
/*
 * A guest program whose calls are known. Builds with another NAME have the same addresses.
 *
 *   chain spin THREADS      main or worker > NAME_outer > NAME_middle > NAME_leaf, for ever
 *   chain time DEPTH ROUNDS prints the nanoseconds that a fixed loop takes, DEPTH frames down
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PASTE(a, b) a##_##b
#define JOIN(a, b) PASTE(a, b)
#define OWN(name) JOIN(NAME, name)
#define FRAME __attribute__((noipa)) static

#define TEXT(name) #name
#define QUOTE(name) TEXT(name)

/* Symbols are no part of a build id, so the builds must differ in something that is. */
__attribute__((used)) static const char build[] = QUOTE(NAME);
static volatile unsigned long sink;

/* A compiler gives a leaf a frame only if it asks for one. */
FRAME void OWN(leaf)(unsigned long rounds)
{
	sink = (unsigned long)__builtin_frame_address(0);
	while (rounds--)
		__asm__ volatile("");
}

FRAME void OWN(middle)(void)
{
	for (;;)
		OWN(leaf)(100000000);
}

FRAME void OWN(outer)(void)
{
	OWN(middle)();
	sink++;
}

FRAME void *worker(void *unused)
{
	OWN(outer)();
	sink++;
	return NULL;
}

FRAME void descend(long depth, unsigned long rounds)
{
	struct timespec start, end;

	if (depth > 0) {
		descend(depth - 1, rounds);
		sink++;
		return;
	}
	clock_gettime(CLOCK_MONOTONIC, &start);
	OWN(leaf)(rounds);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t thread;

	if (argc > 3 && !strcmp(argv[1], "time")) {
		descend(count, strtoul(argv[3], NULL, 10));
		return 0;
	}
	while (count-- > 0)
		pthread_create(&thread, NULL, worker, NULL);
	OWN(outer)();
	sink++;
	return 0;
}
