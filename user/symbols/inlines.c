// SPDX-License-Identifier: GPL-2.0
#include "symbols/inlines.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/cursor.h"

#define TIMEOUT_MS 10000
#define COPY_MAX (64 << 20)
#define ANSWER_BYTES_MAX (8 << 20)
#define CHUNK (64 << 10)

static bool copy_range(const struct source *source, uint64_t offset, uint64_t size,
		       struct debug_info *info)
{
	g_autofree uint8_t *chunk = g_malloc(CHUNK);

	if (size > COPY_MAX - info->bytes)
		return false;
	info->bytes += size;
	for (uint64_t done = 0, n; done < size; done += n) {
		n = MIN(size - done, CHUNK);
		if (!source_read(source, offset + done, chunk, n) ||
		    pwrite(info->fd, chunk, n, offset + done) != n)
			return false;
	}
	return true;
}

/* A sparse file with the headers and these sections. Line tables and locations are not needed. */
static bool copy_sections(struct debug_info *info, const struct source *source,
			  const struct elf_head *head, const struct elf_sections *sections)
{
	static const char *const needed[] = {
		".debug_info", ".debug_abbrev", ".debug_str",	   ".debug_str_offsets",
		".debug_addr", ".debug_ranges", ".debug_rnglists", ".debug_line_str",
	};
	size_t header = head->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	bool whole = !ftruncate(info->fd, source->size) &&
		     copy_range(source, 0, sizeof(Elf64_Ehdr), info) &&
		     copy_range(source, head->sections_at, sections->count * header, info) &&
		     copy_range(source, sections->names.offset, sections->names.size, info);

	for (size_t i = 0; whole && i < G_N_ELEMENTS(needed); i++) {
		const Elf64_Shdr *section = elf_sections_find(sections, needed[i]);

		whole = !section || copy_range(source, section->sh_offset, section->sh_size, info);
	}
	return whole;
}

/* The section holds a path and then a build id. */
static void read_shared_link(struct debug_info *info, const struct source *source,
			     const struct elf_sections *sections)
{
	const Elf64_Shdr *section = elf_sections_find(sections, ".gnu_debugaltlink");
	char link[PATH_MAX];
	size_t len;

	if (!section || section->sh_size > sizeof(link) ||
	    !source_read(source, section->sh_offset, link, section->sh_size))
		return;
	len = strnlen(link, section->sh_size) + 1;
	if (len >= section->sh_size)
		return;
	info->shared_path = g_strdup(link);
	info->shared_id = build_id_make(link + len, section->sh_size - len);
}

static void debug_info_release(struct debug_info *info)
{
	if (info->loaded)
		close(info->fd);
	g_free(info->shared_path);
	*info = (struct debug_info){};
}

bool debug_info_load(struct debug_info *info, const struct source *source,
		     const struct elf_head *head, const struct elf_sections *sections)
{
	/* What dwz shares may be strings alone. */
	if (!elf_sections_find(sections, head->segment_count ? ".debug_info" : ".debug_str"))
		return false;
	info->fd = source->fd >= 0 ? fcntl(source->fd, F_DUPFD_CLOEXEC, 0) :
				     memfd_create("dwarf", MFD_CLOEXEC);
	info->loaded = info->fd >= 0;
	if (info->loaded && (source->fd >= 0 || copy_sections(info, source, head, sections)))
		read_shared_link(info, source, sections);
	else
		debug_info_release(info);
	return info->loaded;
}

static const GByteArray *known_answer(const struct inlines *inlines, uint64_t start)
{
	return inlines->functions ?
		       g_hash_table_lookup(inlines->functions, GSIZE_TO_POINTER(start)) :
		       NULL;
}

bool inlines_knows(const struct inlines *inlines, uint64_t start)
{
	return !inlines->own.loaded || inlines->broken || known_answer(inlines, start);
}

static void ask(struct inlines *inlines, uint64_t start)
{
	int fds[] = { inlines->own.fd, inlines->shared.fd };
	GByteArray *answer;

	if (!inlines->jail.pid)
		jail_start(&inlines->jail, inlines_answer, inlines, fds,
			   1 + inlines->shared.loaded);
	answer = jail_ask(&inlines->jail, &start, sizeof(start), TIMEOUT_MS);
	inlines->broken = !answer;
	if (!answer)
		return;
	if (!inlines->functions)
		inlines->functions =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
	if (inlines->answer_bytes > ANSWER_BYTES_MAX) {
		g_hash_table_remove_all(inlines->functions);
		inlines->answer_bytes = 0;
	}
	g_hash_table_insert(inlines->functions, GSIZE_TO_POINTER(start), answer);
	inlines->answer_bytes += answer->len + 64;
}

unsigned int inlines_at(struct inlines *inlines, uint64_t start, uint64_t addr, const char **names,
			unsigned int max)
{
	const GByteArray *answer;
	unsigned int count = 0;
	struct cursor c;

	if (!inlines_knows(inlines, start))
		ask(inlines, start);
	answer = known_answer(inlines, start);
	c = (struct cursor){ answer ? answer->data : NULL, answer ? answer->len : 0 };
	while (count < max && cursor_left(&c) >= sizeof(struct inlined_range)) {
		struct inlined_range range;
		const char *name;

		memcpy(&range, cursor_take(&c, sizeof(range)), sizeof(range));
		name = cursor_take(&c, range.name_size);
		if (!name || !range.name_size || name[range.name_size - 1])
			break;
		if (addr >= range.start && addr < range.end)
			names[count++] = name;
	}
	return count;
}

size_t inlines_bytes(const struct inlines *inlines)
{
	return inlines->own.bytes + inlines->shared.bytes + inlines->answer_bytes;
}

void inlines_release(struct inlines *inlines)
{
	jail_release(&inlines->jail);
	debug_info_release(&inlines->own);
	debug_info_release(&inlines->shared);
	g_clear_pointer(&inlines->functions, g_hash_table_unref);
	*inlines = (struct inlines){};
}
