// SPDX-License-Identifier: GPL-2.0
/* Without CONFIG_KALLSYMS_ALL, data is found by the code that uses it, or by how it starts. */
#include <elf.h>
#include <linux/btf.h>

#include "guest/arm64.h"

#define STUB_MAX 128 /* instructions */
#define CHUNK (256 << 10)
#define RODATA_MAX (64 << 20)
#define NOTES_MAX 512
#define LDR_CURRENT 0xf8746b9c /* ldr x28, [x28, x20] */

/* The addresses that straight code has put in registers. */
struct constants {
	uint64_t x[32]; /* 0 if unknown */
};

static void follow(struct constants *c, uint32_t insn, uint64_t pc)
{
	uint64_t *result = &c->x[insn & 31], source = c->x[insn >> 5 & 31];
	int64_t offset = (int32_t)((insn >> 5 << 2 | (insn >> 29 & 3)) << 11) >> 11;

	if ((insn & 0x9f000000) == 0x90000000) /* ADRP */
		*result = (pc & ~0xfffULL) + offset * 4096;
	else if (insn >> 23 == 0x122) /* ADD, with a constant */
		*result = source ? source + ((insn >> 10 & 0xfff) << (insn >> 22 & 1) * 12) : 0;
	else if ((insn & 0x0e000000) == 0x0a000000) /* anything between registers, such as MOV */
		*result = 0;
}

/* Follows the function at @pc to its first call, or to @last. Returns where that is, or 0. */
static uint64_t run_to(struct kernel *kernel, uint64_t pc, uint32_t last, struct constants *c)
{
	*c = (struct constants){};
	for (int i = 0; i < STUB_MAX; i++, pc += 4) {
		uint32_t insn = guest_uint(&kernel->space, pc, 4);

		if (insn == last || A64_BL(insn))
			return pc;
		follow(c, insn, pc);
	}
	return 0;
}

static bool calls(struct kernel *kernel, uint64_t pc, const char *name)
{
	int32_t offset = guest_uint(&kernel->space, pc, 4) << 6;
	struct symbol callee;

	return symtab_find(&kernel->symbols, pc + (offset >> 4), &callee) &&
	       !strcmp(callee.name, name);
}

/* An exception from user code loads the current task; /proc/modules steps along the modules. */
static void read_stubs(struct kernel *kernel)
{
	uint64_t *known = kernel->known, pc;
	struct constants c;

	for (guint i = 0; i < kernel->stubs->len; i++) {
		const struct stub *stub = &g_array_index(kernel->stubs, struct stub, i);

		if (!known[SYM_ENTRY_TASK] && !strcmp(stub->name, "el0t_64_sync") &&
		    run_to(kernel, stub->addr, LDR_CURRENT, &c))
			known[SYM_ENTRY_TASK] = c.x[28];
		if (!known[SYM_MODULES] && !strcmp(stub->name, "m_next") &&
		    (pc = run_to(kernel, stub->addr, 0, &c)) && calls(kernel, pc, "seq_list_next"))
			known[SYM_MODULES] = c.x[1];
	}
}

static void note_vdso(uint64_t *known, const uint8_t *page, uint64_t gva)
{
	Elf64_Ehdr header;

	memcpy(&header, page, sizeof(header));
	if (known[SYM_VDSO_START] || memcmp(page, ELFMAG, SELFMAG) ||
	    header.e_machine != EM_AARCH64)
		return;
	known[SYM_VDSO_START] = gva;
	known[SYM_VDSO_END] = gva + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
}

/* The linker puts the notes just before it. */
static void note_btf(struct kernel *kernel, uint64_t gva)
{
	static const Elf64_Nhdr build_id = { 4, 20, NT_GNU_BUILD_ID };
	uint8_t before[NOTES_MAX], *note;
	struct btf_header header;

	guest_read(&kernel->space, gva, &header, sizeof(header));
	kernel->known[SYM_START_BTF] = gva;
	kernel->known[SYM_STOP_BTF] = gva + header.hdr_len + header.str_off + header.str_len;
	guest_read(&kernel->space, gva - sizeof(before), before, sizeof(before));
	note = memmem(before, sizeof(before), &build_id, sizeof(build_id));
	if (note && !kernel->known[SYM_START_NOTES]) {
		kernel->known[SYM_START_NOTES] = gva - sizeof(before) + (note - before);
		kernel->known[SYM_STOP_NOTES] = gva;
	}
}

/* Read-only data follows the code, and ends with the BTF. */
static void search_rodata(struct kernel *kernel)
{
	static const struct btf_header btf = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(btf) };
	uint64_t *known = kernel->known, start = known[SYM_ETEXT] & -GUESTCC_PAGE_SIZE;
	uint64_t end = MIN(known[SYM_START_BTF] ?: known[SYM_SINITTEXT], start + RODATA_MAX);
	g_autofree uint8_t *chunk = g_malloc(CHUNK + GUESTCC_PAGE_SIZE);

	for (uint64_t gva = start; gva < end && !(known[SYM_START_BTF] && known[SYM_VDSO_START]);
	     gva += CHUNK) {
		const uint8_t *hit;

		guest_read_sparse(&kernel->space, gva, chunk, CHUNK + GUESTCC_PAGE_SIZE);
		for (size_t at = 0; at < CHUNK; at += GUESTCC_PAGE_SIZE)
			note_vdso(known, chunk + at, gva + at);
		hit = known[SYM_LINUX_BANNER] ? NULL :
						memmem(chunk, CHUNK + 16, "Linux version ", 14);
		if (hit && g_ascii_isdigit(hit[14]))
			known[SYM_LINUX_BANNER] = gva + (hit - chunk);
		hit = known[SYM_START_BTF] ? NULL : memmem(chunk, CHUNK + 16, &btf, 12);
		if (hit) {
			note_btf(kernel, gva + (hit - chunk));
			return;
		}
	}
}

void arm64_find_data(struct kernel *kernel)
{
	read_stubs(kernel);
	search_rodata(kernel);
	guest_faulted(&kernel->space);
}
