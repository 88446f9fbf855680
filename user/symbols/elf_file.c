// SPDX-License-Identifier: GPL-2.0
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "symbols/elf_symbol.h"

#define SEGMENTS_MAX 256 /* linkers make fewer than ten */
#define NOTES_MAX 64 /* segments or sections of notes that are searched */
#define PAGE 4096

static bool find_build_id(Elf_Data *notes, struct build_id *id)
{
	size_t at = 0, name, desc;
	GElf_Nhdr note;

	while (notes && notes->d_buf && (at = gelf_getnote(notes, at, &note, &name, &desc))) {
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp((char *)notes->d_buf + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			*id = build_id_make((char *)notes->d_buf + desc, note.n_descsz);
			return true;
		}
	}
	return false;
}

/* Sections come first: in a separate debug file the segments' offsets mean nothing. */
static void read_build_id(struct elf_file *file, size_t headers)
{
	unsigned int budget = NOTES_MAX;
	GElf_Shdr shdr;
	GElf_Phdr phdr;

	for (Elf_Scn *scn = NULL; budget && (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &shdr) || shdr.sh_type != SHT_NOTE)
			continue;
		if (find_build_id(elf_getdata(scn, NULL), &file->build_id))
			return;
		budget--;
	}
	for (size_t i = 0; budget && i < headers; i++) {
		if (!gelf_getphdr(file->elf, i, &phdr) || phdr.p_type != PT_NOTE)
			continue;
		if (find_build_id(
			    elf_getdata_rawchunk(file->elf, phdr.p_offset, phdr.p_filesz,
						 phdr.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR),
			    &file->build_id))
			return;
		budget--;
	}
}

static void read_segments(struct elf_file *file, size_t headers)
{
	uint64_t size = g_bytes_get_size(file->bytes);
	GElf_Phdr phdr;

	file->segments = g_new(struct elf_segment, MIN(headers, SEGMENTS_MAX));
	for (size_t i = 0; i < headers && file->segment_count < SEGMENTS_MAX; i++) {
		if (!gelf_getphdr(file->elf, i, &phdr) || phdr.p_type != PT_LOAD)
			continue;
		file->segments[file->segment_count++] = (struct elf_segment){
			.addr = phdr.p_vaddr,
			.size = phdr.p_memsz,
			.offset = phdr.p_offset,
			.file_size = MIN(phdr.p_filesz, size - MIN(size, phdr.p_offset)),
			.executable = phdr.p_flags & PF_X,
		};
	}
}

int elf_file_open_bytes(struct elf_file *file, GBytes *bytes, const char *name, struct error *err)
{
	size_t size, headers;
	char *image = (char *)g_bytes_get_data(bytes, &size);

	*file = (struct elf_file){};
	if (!size)
		return fail(err, ENODATA, "%s is empty; copy it again", name);
	if (size < SELFMAG || memcmp(image, ELFMAG, SELFMAG) != 0)
		return fail(
			err, ENOEXEC,
			"%s is not an ELF file; give the program, library or vmlinux itself, uncompressed",
			name);
	elf_version(EV_CURRENT);
	file->elf = elf_memory(image, size);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header)) {
		elf_file_release(file);
		return fail(err, ENOEXEC, "%s has a damaged ELF header; copy it again", name);
	}
	file->name = g_strdup(name);
	file->bytes = g_bytes_ref(bytes);
	if (elf_getphdrnum(file->elf, &headers))
		headers = 0;
	read_segments(file, headers);
	read_build_id(file, headers);
	return 0;
}

int elf_file_open_fd(struct elf_file *file, int fd, const char *name, struct error *err)
{
	g_autoptr(GMappedFile) map = NULL;
	g_autoptr(GBytes) bytes = NULL;
	struct stat st;

	*file = (struct elf_file){};
	if (fstat(fd, &st) || !S_ISREG(st.st_mode))
		return fail(err, EINVAL, "%s is not a regular file; name the ELF file itself",
			    name);
	map = g_mapped_file_new_from_fd(fd, true, NULL); /* private: the file is never written */
	if (!map)
		return fail_errno(err, "cannot map %s", name);
	bytes = g_mapped_file_get_bytes(map);
	return elf_file_open_bytes(file, bytes, name, err);
}

int elf_file_open(struct elf_file *file, const char *path, struct error *err)
{
	SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hang us */

	*file = (struct elf_file){};
	if (fd < 0)
		return fail_errno(err, "cannot open %s", path);
	return elf_file_open_fd(file, fd, path, err);
}

void elf_file_release(struct elf_file *file)
{
	elf_end(file->elf);
	g_bytes_unref(file->bytes);
	g_free(file->name);
	g_free(file->segments);
	symtab_release(&file->symtab);
	*file = (struct elf_file){};
}

const struct elf_segment *elf_file_segment(const struct elf_file *file, uint64_t addr)
{
	for (unsigned int i = 0; i < file->segment_count; i++)
		if (addr - file->segments[i].addr < file->segments[i].size)
			return &file->segments[i];
	return NULL;
}

bool elf_file_addr_of_offset(const struct elf_file *file, uint64_t offset, uint64_t *addr)
{
	for (unsigned int i = 0; i < file->segment_count; i++) {
		const struct elf_segment *segment = &file->segments[i];

		if (offset - segment->offset < segment->file_size) {
			*addr = segment->addr + (offset - segment->offset);
			return true;
		}
	}
	return false;
}

const uint8_t *elf_file_code(const struct elf_file *file, uint64_t addr, size_t *len)
{
	const struct elf_segment *segment = elf_file_segment(file, addr);
	uint64_t into = segment ? addr - segment->addr : 0;

	if (!segment || into >= segment->file_size)
		return NULL;
	*len = segment->file_size - into;
	return (const uint8_t *)g_bytes_get_data(file->bytes, NULL) + segment->offset + into;
}

bool elf_file_offset_of_addr(const struct elf_file *file, uint64_t addr, uint64_t *offset)
{
	size_t len;
	const uint8_t *code = elf_file_code(file, addr, &len);

	if (code)
		*offset = code - (const uint8_t *)g_bytes_get_data(file->bytes, NULL);
	return code;
}

uint64_t elf_file_base(const struct elf_file *file)
{
	return file->segment_count ? file->segments[0].addr & -(uint64_t)PAGE : 0;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));)
		if (gelf_getshdr(scn, header) &&
		    !g_strcmp0(elf_strptr(file->elf, names, header->sh_name), name))
			return scn;
	return NULL;
}

static bool is_in_code(const struct elf_file *file, const GElf_Sym *sym)
{
	GElf_Shdr shdr;

	return sym->st_shndx != SHN_UNDEF && sym->st_shndx < SHN_LORESERVE &&
	       gelf_getshdr(elf_getscn(file->elf, sym->st_shndx), &shdr) &&
	       (shdr.sh_flags & SHF_EXECINSTR) &&
	       (file->header.e_type == ET_REL || sym->st_value - shdr.sh_addr < shdr.sh_size);
}

static size_t add_table(const struct elf_file *file, Elf_Scn *scn, size_t strings,
			struct symtab *tab)
{
	/* Names may overlap in the file, but our copies must not outgrow it by much. */
	size_t room = symtab_bytes(tab) + 4 * g_bytes_get_size(file->bytes), added = 0;
	Elf_Data *data = elf_getdata(scn, NULL);
	GElf_Sym sym;

	for (int i = 0; data && symtab_bytes(tab) < room && gelf_getsym(data, i, &sym); i++) {
		if (is_in_code(file, &sym))
			added += elf_symbol_add(tab, file->header.e_machine, &sym,
						elf_strptr(file->elf, strings, sym.st_name));
	}
	return added;
}

size_t elf_file_add_symbols(const struct elf_file *file, struct symtab *tab)
{
	uint32_t types_read = 0; /* a file has one table of each type */
	size_t added = 0;
	GElf_Shdr shdr;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(file->elf, scn));) {
		if (!gelf_getshdr(scn, &shdr))
			continue;
		if ((shdr.sh_flags & SHF_EXECINSTR) && file->header.e_type != ET_REL)
			symtab_add_end(tab, shdr.sh_addr + shdr.sh_size);
		if ((shdr.sh_type != SHT_SYMTAB && shdr.sh_type != SHT_DYNSYM) ||
		    (types_read & 1U << shdr.sh_type))
			continue;
		types_read |= 1U << shdr.sh_type;
		added += add_table(file, scn, shdr.sh_link, tab);
	}
	return added;
}

const struct symtab *elf_file_symtab(struct elf_file *file)
{
	if (!file->symtab_loaded) {
		elf_file_add_symbols(file, &file->symtab);
		symtab_finish(&file->symtab);
		file->symtab_loaded = true;
	}
	return &file->symtab;
}
