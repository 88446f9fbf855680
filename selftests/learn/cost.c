// SPDX-License-Identifier: GPL-2.0
/* cost IMAGE: prints the milliseconds of CPU and the KiB of heap that learning a saved guest takes. */
#include <err.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "base/scoped.h"
#include "learn/saved.h"

static FILE *image;

/* By a system call, as from the module; a mapping would also count towards our memory. */
static size_t read_image(struct guest_ram *ram, uint64_t gpa, void *buffer, size_t len)
{
	ssize_t got = pread(fileno(image), buffer, len, gpa);

	return MAX(got, 0);
}

int main(int argc, char **argv)
{
	g_autoptr(GString) said = g_string_new(NULL);
	SCOPED(saved_guest) guest = {};
	SCOPED(kernel) kernel = {};
	struct rusage usage;
	clock_t start;

	if (argc != 2 || !saved_guest_open(&guest, argv[1]) || !(image = fopen(argv[1], "r")))
		errx(1, "cannot open the image");
	guest.ram.ram.read = read_image;
	start = clock();
	if (saved_guest_learn(&guest, NULL, &kernel, said) || said->len)
		errx(1, "cannot learn the kernel: %s", said->str);
	getrusage(RUSAGE_SELF, &usage);
	printf("%.1f %ld\n", (clock() - start) * 1000.0 / CLOCKS_PER_SEC, usage.ru_maxrss);
	return 0;
}
