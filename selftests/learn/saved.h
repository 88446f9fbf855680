/* SPDX-License-Identifier: GPL-2.0 */
/* A stock x86-64 guest as save-ram left it. Its memory is a private copy, which a test may damage. */
#ifndef LEARN_SAVED_H
#define LEARN_SAVED_H

#include "guest/regions.h"
#include "learn/flat.h"

struct saved_guest {
	struct flat_ram ram;
	struct guestcc_cpu cpu;
	GMappedFile *file;
};

bool saved_guest_open(struct saved_guest *guest, const char *path);
void saved_guest_release(struct saved_guest *guest);

/* As the collector does it, modules included. What it has to say is added to @said. */
int saved_guest_learn(struct saved_guest *guest, struct elf_file *vmlinux, struct kernel *kernel,
		      GString *said);

/* Where the byte at @gva is in the copy. */
uint8_t *saved_guest_at(struct saved_guest *guest, struct kernel *kernel, uint64_t gva);

#endif
