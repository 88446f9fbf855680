// SPDX-License-Identifier: GPL-2.0
#include "guest/notes.h"

#include <elf.h>

#include "base/cursor.h"

#define NOTES_MAX 4096

uint64_t notes_find_build_id(struct guest_space *space, uint64_t gva, size_t len,
			     struct build_id *id)
{
	uint8_t notes[NOTES_MAX];
	struct cursor c = { notes, len < NOTES_MAX ? len : NOTES_MAX };

	if (!gva || !guest_read(space, gva, notes, c.len))
		return 0;
	while (!c.overrun) {
		uint64_t name_len = cursor_le32(&c), id_len = cursor_le32(&c),
			 type = cursor_le32(&c);
		const char *name = cursor_take(&c, (name_len + 3) & ~3ULL);
		const uint8_t *bytes = cursor_take(&c, (id_len + 3) & ~3ULL);

		if (!c.overrun && type == NT_GNU_BUILD_ID && id_len >= 8 && name_len == 4 &&
		    !memcmp(name, "GNU", 4)) {
			*id = build_id_make(bytes, id_len);
			return gva + (bytes - notes);
		}
	}
	return 0;
}
