// SPDX-License-Identifier: GPL-2.0
#include "collect/pt_code.h"

#include <inttypes.h>

#include "base/io.h"
#include "base/scoped.h"
#include "collect/pt_folder.h"
#include "guest/regions.h"

#define KERNEL_BYTES_MAX (512U << 20)
#define PIECES_MAX 30000 /* an ELF file counts its segments in 16 bits */

static void piece_free(void *data)
{
	struct pt_piece *piece = data;

	g_byte_array_unref(piece->code);
	g_string_free(piece->symbols, true);
	g_free(piece);
}

void pt_kernel_release(struct pt_kernel *copy)
{
	g_clear_pointer(&copy->pieces, g_ptr_array_unref);
	copy->bytes = 0;
}

static void add_line(struct pt_piece *piece, uint64_t addr, const char *name)
{
	size_t start;

	g_string_append_printf(piece->symbols, "%016" PRIx64 " T ", addr);
	start = piece->symbols->len;
	g_string_append_printf(piece->symbols, *piece->name ? "%s\t[%s]\n" : "%s\n", name,
			       piece->name);
	for (size_t i = 0; name[i]; i++)
		if (!g_ascii_isgraph(name[i]))
			piece->symbols->str[start + i] = '?';
}

static void list_symbols(struct pt_piece *piece, const struct kernel *kernel,
			 const struct region *region)
{
	const struct symtab *tab = region_symbols(kernel, region);
	struct symbol symbol;

	if (piece->start == kernel->known[SYM_STEXT])
		add_line(piece, piece->start, "_stext");
	for (uint64_t at = 0; at < piece->code->len; at++) {
		if (!symtab_find(tab, piece->start + at, &symbol))
			continue;
		if (symbol.start >= piece->start)
			add_line(piece, symbol.start, symbol.name);
		at = MAX(at, symbol.start + symbol.size - 1 - piece->start);
	}
}

/* A page that cannot be read keeps what an earlier copy found. */
static void copy_code(struct pt_piece *piece, struct kernel *kernel)
{
	uint8_t page[GUESTCC_PAGE_SIZE];

	for (size_t at = 0, len; at < piece->code->len; at += len) {
		len = MIN(piece->code->len - at, sizeof(page) - (piece->start + at) % sizeof(page));
		if (guest_read(&kernel->space, piece->start + at, page, len))
			memcpy(piece->code->data + at, page, len);
	}
	guest_faulted(&kernel->space);
}

static struct pt_piece *add_piece(struct pt_kernel *copy, const struct kernel *kernel,
				  const struct region *region)
{
	struct pt_piece *piece = g_new(struct pt_piece, 1);

	*piece = (struct pt_piece){ region->rows.start, .symbols = g_string_new(NULL),
				    .code = g_byte_array_set_size(g_byte_array_new(),
								  region->rows.len) };
	g_strlcpy(piece->name, region->name, sizeof(piece->name));
	g_strcanon(piece->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-", '_');
	memset(piece->code->data, PT_NO_CODE, piece->code->len);
	list_symbols(piece, kernel, region);
	g_ptr_array_add(copy->pieces, piece);
	copy->bytes += piece->code->len;
	return piece;
}

static struct pt_piece *piece_at(const struct pt_kernel *copy, unsigned int index)
{
	return copy->pieces->pdata[index];
}

/* Whatever was at its addresses before gives way to it. */
static struct pt_piece *find_or_evict(struct pt_kernel *copy, const struct region *region)
{
	for (unsigned int i = copy->pieces->len; i--;) {
		struct pt_piece *piece = piece_at(copy, i);

		if (piece->start == region->rows.start && piece->code->len == region->rows.len)
			return piece;
		if (piece->start - region->rows.start < region->rows.len ||
		    region->rows.start - piece->start < piece->code->len) {
			copy->bytes -= piece->code->len;
			g_ptr_array_remove_index(copy->pieces, i);
		}
	}
	return NULL;
}

void pt_kernel_update(struct pt_kernel *copy, struct kernel *kernel, bool all)
{
	if (!copy->pieces)
		copy->pieces = g_ptr_array_new_with_free_func(piece_free);
	for (unsigned int i = 0; i < kernel->regions->len; i++) {
		const struct region *region = kernel->regions->pdata[i];
		struct pt_piece *piece = find_or_evict(copy, region);

		if (piece && all)
			copy_code(piece, kernel);
		else if (!piece && copy->bytes + region->rows.len <= KERNEL_BYTES_MAX &&
			 copy->pieces->len < PIECES_MAX)
			copy_code(add_piece(copy, kernel, region), kernel);
	}
}

static int write_kallsyms(const struct pt_kernel *copy, int fd)
{
	for (unsigned int i = 0; i < copy->pieces->len; i++)
		if (write_full(fd, piece_at(copy, i)->symbols->str,
			       piece_at(copy, i)->symbols->len))
			return -1;
	return 0;
}

static int write_modules(const struct pt_kernel *copy, int fd)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; i < copy->pieces->len; i++) {
		const struct pt_piece *piece = piece_at(copy, i);

		if (*piece->name && strcmp(piece->name, "bpf"))
			g_string_append_printf(text, "%s %u 0 - Live 0x%" PRIx64 "\n", piece->name,
					       piece->code->len, piece->start);
	}
	return write_full(fd, text->str, text->len);
}

static int write_kcore(const struct pt_kernel *copy, int fd)
{
	const Elf64_Ehdr header = {
		{ ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		ET_CORE,
		EM_X86_64,
		EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = copy->pieces->len,
	};
	uint64_t offset = sizeof(header) + header.e_phnum * sizeof(Elf64_Phdr);
	int ret = write_full(fd, &header, sizeof(header));

	for (unsigned int i = 0; !ret && i < copy->pieces->len; i++) {
		const struct pt_piece *piece = piece_at(copy, i);
		Elf64_Phdr segment = { PT_LOAD, PF_R | PF_X,	  offset,	    piece->start,
				       0,	piece->code->len, piece->code->len, 1 };

		offset += piece->code->len;
		ret = write_full(fd, &segment, sizeof(segment));
	}
	for (unsigned int i = 0; !ret && i < copy->pieces->len; i++)
		ret = write_full(fd, piece_at(copy, i)->code->data, piece_at(copy, i)->code->len);
	return ret;
}

int pt_kernel_write(struct pt_kernel *copy, struct collect_client *client, pid_t vm_pid,
		    struct error *err)
{
	static int (*const writers[])(const struct pt_kernel *copy, int fd) = {
		[PT_KALLSYMS] = write_kallsyms,
		[PT_KCORE] = write_kcore,
		[PT_MODULES] = write_modules,
	};

	for (enum pt_request request = PT_KALLSYMS; copy->pieces && request <= PT_MODULES;
	     request++) {
		SCOPED_FD fd = collect_ask(client, PT_QUESTION(request, vm_pid), err);

		if (fd < 0)
			return fd;
		if (writers[request](copy, fd))
			return fail_errno(err, "cannot write the kernel of VM %d", vm_pid);
	}
	return 0;
}
