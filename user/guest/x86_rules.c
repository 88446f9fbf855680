// SPDX-License-Identifier: GPL-2.0
/* Unwind rules for an x86 kernel: from ORC, or for the ends of its chains of frame pointers. */
#include "guest/orc.h"
#include "guest/regions.h"
#include "guest/x86.h"

#define ENTRY_TEXT_MAX (1U << 20)
#define PROLOGUE_BYTES 32
#define PROBES 64

#define OP_LEAVE 0xc9
#define OP_RET 0xc3
#define OP_JMP 0xe9

static const char *frame_setup(const struct kernel *kernel)
{
	return kernel->arch->word == 8 ? "\x48\x89\xe5" : "\x89\xe5"; /* mov %sp, %bp */
}

/* With frame pointers nearly every function sets one up; without, one in thirty. */
static bool has_frame_pointers(struct kernel *kernel)
{
	const struct rows *text = &regions_find(kernel, kernel->known[SYM_STEXT])->rows;
	unsigned int probed = 0, framed = 0;

	for (uint64_t i = 1; i <= PROBES; i++) {
		uint8_t code[PROLOGUE_BYTES];
		struct symbol function;

		if (!symtab_find(&kernel->symbols, text->start + text->len / 2 * i / PROBES,
				 &function) ||
		    !guest_read(&kernel->space, function.start, code, sizeof(code)))
			continue;
		probed++;
		framed += !!memmem(code, sizeof(code), frame_setup(kernel),
				   strlen(frame_setup(kernel)));
	}
	return framed * 2 > probed;
}

uint8_t *x86_copy_entry_text(struct kernel *kernel, size_t *size)
{
	*size = kernel->known[SYM_ENTRY_TEXT_END] - kernel->known[SYM_ENTRY_TEXT_START];
	if (*size > ENTRY_TEXT_MAX)
		return NULL;
	return guest_copy(&kernel->space, kernel->known[SYM_ENTRY_TEXT_START], *size);
}

static bool takes_regs(const char *name)
{
	static const char *const prefixes[] = {
		"do_syscall_64", "do_int80_", "do_fast_syscall_32", "do_SYSENTER_32",
		"exc_",		 "sysvec_",   "common_interrupt",   "spurious_interrupt",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

/*
 * Entry code calls its C handlers with the stack pointer at the saved registers; on i386 that
 * also holds for its one indirect call, through %edi. Only the last byte of such a call gets the
 * rule, for that is looked up for a return address and never for an interrupted one.
 */
static bool is_handler_call(struct kernel *kernel, const uint8_t *code, uint64_t addr, size_t *len)
{
	uint64_t target = x86_branch_target(code, addr);
	struct symbol callee;

	*len = 2;
	if (kernel->arch->word == 4 && code[0] == 0xff && code[1] == 0xd7)
		return true;
	*len = 5;
	if (kernel->arch->word == 4)
		target = (uint32_t)target;
	return code[0] == X86_CALL && symtab_find(&kernel->symbols, target, &callee) &&
	       callee.start == target &&
	       (takes_regs(callee.name) || !strcmp(callee.name, "__x86_indirect_thunk_edi"));
}

/* Entry code keeps no frame pointer, so a walk ends there unless the registers can be found. */
static void add_entry_rows(struct kernel *kernel, struct rows *text)
{
	uint64_t start = kernel->known[SYM_ENTRY_TEXT_START];
	size_t size, len;
	g_autofree uint8_t *code = x86_copy_entry_text(kernel, &size);
	struct guestcc_rule regs_rule = x86_regs_rule(kernel->arch->word);
	uint32_t stop = rows_add_rule(text, &(struct guestcc_rule){ .kind = GUESTCC_RULE_STOP });
	uint32_t regs = rows_add_rule(text, &regs_rule);

	rows_append(text, start, stop);
	for (size_t i = 0; code && i + 5 <= size; i++) {
		if (is_handler_call(kernel, code + i, start + i, &len)) {
			rows_append(text, start + i + len - 1, regs);
			rows_append(text, start + i + len, stop);
		}
	}
	rows_append(text, start + size, 0);
}

static bool convert_image(struct kernel *kernel, const struct orc *orc)
{
	kernel->table_format = orc->ips && orc->entries ? orc_detect(orc) : ORC_UNKNOWN;
	for (guint i = 0; kernel->table_format && i < kernel->regions->len; i++) {
		struct region *region = kernel->regions->pdata[i];

		if (!orc_convert(orc, kernel->table_format, &region->rows) &&
		    region->rows.start == kernel->known[SYM_STEXT])
			kernel->table_format = ORC_UNKNOWN;
	}
	return kernel->table_format;
}

/* Older kernels sort their ORC as they boot, so the file's may be of no use where RAM's is. */
static bool load_image_orc(struct kernel *kernel)
{
	uint64_t entries_gva = kernel->known[SYM_START_ORC];
	struct orc orc = { .ips_gva = kernel->known[SYM_START_ORC_IPS] };
	size_t ips_len = kernel->known[SYM_STOP_ORC_IPS] - orc.ips_gva, entries_len = 0;
	g_autofree uint8_t *ips = NULL, *entries = NULL;

	orc.ips = kernel_file_section(kernel, ".orc_unwind_ip", &orc.ips_gva, &ips_len);
	orc.entries = kernel_file_section(kernel, ".orc_unwind", &entries_gva, &entries_len);
	kernel->no_tables = "no ORC that can be found";
	if (!orc.ips_gva)
		return false;
	kernel->no_tables = "its ORC is damaged, not resident or of a new format";
	if (ips_len / 4 > ORC_ENTRIES_MAX)
		return false;
	orc.count = ips_len / 4;
	if (entries_len / ORC_ENTRY_BYTES >= orc.count && convert_image(kernel, &orc))
		return true;
	orc.ips = ips = guest_copy(&kernel->space, orc.ips_gva, ips_len);
	orc.entries = entries =
		guest_copy(&kernel->space, entries_gva, (size_t)orc.count * ORC_ENTRY_BYTES);
	return convert_image(kernel, &orc);
}

void x86_make_rules(struct kernel *kernel)
{
	struct region *text = regions_find(kernel, kernel->known[SYM_STEXT]);

	kernel->no_tables = "no ORC";
	kernel->frame_pointers = has_frame_pointers(kernel);
	kernel->has_tables = kernel->arch->word == 8 && load_image_orc(kernel);
	if (!kernel->has_tables && kernel->frame_pointers)
		add_entry_rows(kernel, &text->rows);
	for (guint i = 0; i < kernel->regions->len; i++) {
		g_autoptr(GArray) patches = g_array_new(false, false, sizeof(struct patch));
		struct region *region = kernel->regions->pdata[i];

		x86_patch_stubs(kernel, region, patches);
		rows_patch(&region->rows, patches);
	}
}

static void add_module_orc(struct kernel *kernel, struct rows *rows, uint64_t module)
{
	struct orc orc = {
		.ips_gva = read_field(kernel, module, MODULE_ORC_IPS),
		.count = MIN(read_field(kernel, module, MODULE_ORC_COUNT), ORC_ENTRIES_MAX),
	};
	g_autofree uint8_t *ips = guest_copy(&kernel->space, orc.ips_gva, orc.count * 4UL);
	g_autofree uint8_t *entries =
		guest_copy(&kernel->space, read_field(kernel, module, MODULE_ORC_ENTRIES),
			   (size_t)orc.count * ORC_ENTRY_BYTES);

	orc.ips = ips;
	orc.entries = entries;
	if (ips && entries)
		orc_convert(&orc, kernel->table_format, rows);
}

/* The BPF compiler keeps a frame pointer in any kernel. It returns by ret, or by a jump away. */
static void add_bpf_rows(struct kernel *kernel, struct rows *rows)
{
	g_autofree uint8_t *code = guest_copy(&kernel->space, rows->start, rows->len);
	struct guestcc_rule edge = x86_call_rule(8), pushed = x86_call_rule(16), body = pushed;
	const uint8_t *push =
		code ? memmem(code, MIN(rows->len, PROLOGUE_BYTES), "\x55\x48\x89\xe5", 4) : NULL;

	if (!push)
		return;
	body.cfa_reg = X86_64_BP;
	body.fp = GUESTCC_SAVED_AT_CFA;
	body.fp_off = -16;
	rows_append(rows, rows->start, rows_add_rule(rows, &edge));
	rows_append(rows, rows->start + (push - code) + 1, rows_add_rule(rows, &pushed));
	rows_append(rows, rows->start + (push - code) + 4, rows_add_rule(rows, &body));
	for (size_t i = push - code + 4; i < rows->len; i++) {
		bool leaves =
			code[i] == OP_JMP && i + 5 <= rows->len &&
			x86_branch_target(code + i, rows->start + i) - rows->start >= rows->len;

		if (code[i - 1] == OP_LEAVE && (code[i] == OP_RET || leaves)) {
			rows_append(rows, rows->start + i, rows_add_rule(rows, &edge));
			rows_append(rows, rows->start + i + 1, rows_add_rule(rows, &body));
		}
	}
}

void x86_make_extra_rules(struct kernel *kernel, struct region *region, uint64_t module)
{
	if (module && kernel->has_tables)
		add_module_orc(kernel, &region->rows, module);
	else if (!module && kernel->arch->word == 8)
		add_bpf_rows(kernel, &region->rows);
}
