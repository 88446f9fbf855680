// SPDX-License-Identifier: GPL-2.0
#include "symbols/section.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cursor.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, which <elf.h> has from glibc 2.37 */
#define XZ_MEMORY_MAX (80 << 20) /* what "xz -9" needs */

bool section_copy_range(const struct source *source, uint64_t offset, uint64_t size,
			struct excerpt *excerpt)
{
	return size <= SECTION_MAX && source_copy(source, offset, size, excerpt);
}

static bool inflate_section(const struct excerpt *packed, unsigned int word, struct excerpt *plain)
{
	struct cursor c = { packed->bytes, packed->size };
	uint32_t type = cursor_uint(&c, word);
	unsigned long size = cursor_uint(&c, word);
	bool whole;

	cursor_uint(&c, word); /* ch_addralign */
	if (c.overrun || packed->holes || !size || size > SECTION_MAX)
		return false;
	*plain = (struct excerpt){ .bytes = g_malloc(size), .size = size };
	if (type == COMPRESS_ZSTD)
		whole = ZSTD_decompress(plain->bytes, size, c.data + c.off, cursor_left(&c)) ==
			size;
	else
		whole = uncompress(plain->bytes, &size, c.data + c.off, cursor_left(&c)) == Z_OK &&
			size == plain->size;
	if (!whole)
		excerpt_release(plain);
	return whole;
}

bool section_copy(const struct source *source, const struct elf_head *head,
		  const Elf64_Shdr *section, struct excerpt *excerpt)
{
	SCOPED(excerpt) packed = {};

	if (!section || section->sh_type == SHT_NOBITS)
		return false;
	if (!(section->sh_flags & SHF_COMPRESSED))
		return section_copy_range(source, section->sh_offset, section->sh_size, excerpt);
	return section_copy_range(source, section->sh_offset, section->sh_size, &packed) &&
	       inflate_section(&packed, head->word, excerpt);
}

bool section_unpack_debugdata(const struct excerpt *packed, struct excerpt *file)
{
	g_autofree uint8_t *bytes = g_malloc(SECTION_MAX); /* touched only as far as it is filled */
	uint64_t memory = XZ_MEMORY_MAX;
	size_t in = 0, out = 0;

	if (packed->holes || lzma_stream_buffer_decode(&memory, 0, NULL, packed->bytes, &in,
						       packed->size, bytes, &out, SECTION_MAX))
		return false;
	*file = (struct excerpt){ .bytes = g_steal_pointer(&bytes), .size = out };
	return true;
}
