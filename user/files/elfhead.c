// SPDX-License-Identifier: GPL-2.0
#include "files/elfhead.h"

#include "base/cursor.h"
#include "base/scoped.h"

#define NOTES_MAX 2048 /* bytes of one segment */
#define SECTIONS_MAX 4096
#define NAMES_MAX (256 << 10)

static Elf64_Phdr parse_segment(struct cursor *c, unsigned int word)
{
	Elf64_Phdr segment = { .p_type = cursor_le32(c) };

	if (word == 8)
		segment.p_flags = cursor_le32(c);
	segment.p_offset = cursor_uint(c, word);
	segment.p_vaddr = cursor_uint(c, word);
	segment.p_paddr = cursor_uint(c, word);
	segment.p_filesz = cursor_uint(c, word);
	segment.p_memsz = cursor_uint(c, word);
	if (word == 4)
		segment.p_flags = cursor_le32(c);
	segment.p_align = cursor_uint(c, word);
	return segment;
}

static bool read_segments(struct elf_head *head, const struct source *source, uint64_t at)
{
	size_t size = head->word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	uint8_t raw[sizeof(head->segments)];
	struct cursor c = { raw, head->segment_count * size };

	if (head->segment_count > ELF_SEGMENTS_MAX || !source_read(source, at, raw, c.len))
		return false;
	for (unsigned int i = 0; i < head->segment_count; i++)
		head->segments[i] = parse_segment(&c, head->word);
	return true;
}

static struct build_id find_build_id(const struct source *source, const Elf64_Phdr *segment)
{
	size_t align = segment->p_align == 8 ? 8 : 4;
	uint8_t notes[NOTES_MAX];
	struct cursor c = { notes, MIN(segment->p_filesz, sizeof(notes)) };

	c.overrun = !source_read(source, segment->p_offset, notes, c.len);
	while (!c.overrun) {
		uint32_t name_len = cursor_le32(&c), len = cursor_le32(&c), type = cursor_le32(&c);
		const void *name = cursor_take(&c, name_len), *id;

		cursor_take(&c, -c.off % align);
		id = cursor_take(&c, len);
		if (id && type == NT_GNU_BUILD_ID && name_len == 4 && !memcmp(name, "GNU", 4))
			return build_id_make(id, len);
		cursor_take(&c, -c.off % align);
	}
	return (struct build_id){};
}

/* The file in which dwz gathers what several debug files share has no segments. */
static struct build_id build_id_by_sections(const struct elf_head *head,
					    const struct source *source)
{
	SCOPED(elf_sections) sections = {};
	Elf64_Phdr segment = {};
	const Elf64_Shdr *note;

	elf_sections_read(&sections, head, source);
	note = elf_sections_find(&sections, ".note.gnu.build-id");
	if (note) {
		segment.p_offset = note->sh_offset;
		segment.p_filesz = note->sh_size;
	}
	return find_build_id(source, &segment);
}

bool elf_head_read(struct elf_head *head, const struct source *source)
{
	uint8_t raw[sizeof(Elf64_Ehdr)];
	struct cursor c = { raw, sizeof(raw), offsetof(Elf64_Ehdr, e_machine) };
	uint64_t segments_at;

	if (!source_read(source, 0, raw, sizeof(raw)) || memcmp(raw, ELFMAG, SELFMAG) ||
	    raw[EI_DATA] != ELFDATA2LSB)
		return false;
	*head = (struct elf_head){ .word = raw[EI_CLASS] == ELFCLASS32 ? 4 : 8 };
	head->machine = cursor_le16(&c);
	cursor_le32(&c); /* e_version */
	head->entry = cursor_uint(&c, head->word);
	segments_at = cursor_uint(&c, head->word);
	head->sections_at = cursor_uint(&c, head->word);
	cursor_le64(&c); /* e_flags, e_ehsize, e_phentsize */
	head->segment_count = cursor_le16(&c);
	cursor_le16(&c); /* e_shentsize */
	head->section_count = cursor_le16(&c);
	head->names_index = cursor_le16(&c);
	if (!head->segment_count)
		head->build_id = build_id_by_sections(head, source);
	else if (!read_segments(head, source, segments_at))
		return false;
	for (unsigned int i = 0; i < head->segment_count && !head->build_id.len; i++) {
		if (head->segments[i].p_type == PT_NOTE)
			head->build_id = find_build_id(source, &head->segments[i]);
	}
	return true;
}

struct build_id guest_file_build_id(const struct guest_file *file)
{
	struct source source = source_in_ram(file);
	struct elf_head head;

	return elf_head_read(&head, &source) ? head.build_id : (struct build_id){};
}

const Elf64_Phdr *elf_head_segment(const struct elf_head *head, uint32_t type)
{
	for (unsigned int i = 0; i < head->segment_count; i++) {
		if (head->segments[i].p_type == type)
			return &head->segments[i];
	}
	return NULL;
}

uint64_t elf_head_locate(const struct elf_head *head, uint64_t addr, uint64_t *offset)
{
	for (unsigned int i = 0; i < head->segment_count; i++) {
		const Elf64_Phdr *segment = &head->segments[i];
		uint64_t within = addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
			*offset = segment->p_offset + within;
			return segment->p_filesz - within;
		}
	}
	return 0;
}

static Elf64_Shdr parse_section(struct cursor *c, unsigned int word)
{
	Elf64_Shdr section = { .sh_name = cursor_le32(c) };

	section.sh_type = cursor_le32(c);
	section.sh_flags = cursor_uint(c, word);
	section.sh_addr = cursor_uint(c, word);
	section.sh_offset = cursor_uint(c, word);
	section.sh_size = cursor_uint(c, word);
	section.sh_link = cursor_le32(c);
	section.sh_info = cursor_le32(c);
	section.sh_addralign = cursor_uint(c, word);
	section.sh_entsize = cursor_uint(c, word);
	return section;
}

void elf_sections_read(struct elf_sections *sections, const struct elf_head *head,
		       const struct source *source)
{
	size_t size = head->word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	unsigned int count = head->section_count;
	g_autofree uint8_t *raw = NULL;
	const Elf64_Shdr *names;
	struct cursor c;

	if (count > SECTIONS_MAX || head->names_index >= count)
		return;
	raw = g_malloc(count * size);
	c = (struct cursor){ raw, count * size };
	if (!source_read(source, head->sections_at, raw, c.len))
		return;
	sections->headers = g_new(Elf64_Shdr, count);
	for (; sections->count < count; sections->count++)
		sections->headers[sections->count] = parse_section(&c, head->word);
	names = &sections->headers[head->names_index];
	if (names->sh_size > NAMES_MAX ||
	    !source_copy(source, names->sh_offset, names->sh_size, &sections->names) ||
	    sections->names.holes || sections->names.bytes[names->sh_size - 1])
		elf_sections_release(sections);
}

void elf_sections_release(struct elf_sections *sections)
{
	g_free(sections->headers);
	excerpt_release(&sections->names);
	*sections = (struct elf_sections){};
}

const char *elf_section_name(const struct elf_sections *sections, const Elf64_Shdr *section)
{
	return (const char *)excerpt_at(&sections->names, section->sh_name, 1) ?: "";
}

const Elf64_Shdr *elf_sections_find(const struct elf_sections *sections, const char *name)
{
	for (unsigned int i = 0; i < sections->count; i++) {
		const Elf64_Shdr *section = &sections->headers[i];

		if (section->sh_type != SHT_NOBITS && section->sh_size &&
		    !strcmp(elf_section_name(sections, section), name))
			return section;
	}
	return NULL;
}
