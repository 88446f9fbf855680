/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GUEST_NOTES_H
#define GUEST_NOTES_H

#include "base/buildid.h"
#include "guest/memory.h"

/* Looks through the @len bytes of ELF notes at @gva. Returns the address of the id, or 0. */
uint64_t notes_find_build_id(struct guest_space *space, uint64_t gva, size_t len,
			     struct build_id *id);

#endif
