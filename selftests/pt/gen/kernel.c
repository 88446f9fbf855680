// SPDX-License-Identifier: GPL-2.0
#include "kernel.h"

#include <err.h>
#include <inttypes.h>
#include <sys/stat.h>

#define KEY_SIZE 5
#define TEXT_SIZE 4096

static uint64_t label(struct kernel *k, const char *name)
{
	uint64_t addr = 0;

	symtab_address_of(elf_file_symtab(&k->file), name, &addr);
	return addr;
}

struct kernel *kernel_open(const char *name)
{
	g_autofree char *self = g_file_read_link("/proc/self/exe", NULL),
			*dir = g_path_get_dirname(self);
	g_autofree char *path = g_build_filename(dir, name, NULL);
	struct kernel *k = g_new0(struct kernel, 1);
	struct error error;

	if (elf_file_open(&k->file, path, &error))
		errx(1, "%s", error.text);
	k->bits = k->file.header.e_ident[EI_CLASS] == ELFCLASS64 ? 64 : 32;
	k->insns = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
#define LABEL(name) k->name = label(k, #name)
	LABEL(_text), LABEL(syscall_entry), LABEL(irq_entry), LABEL(do_exit), LABEL(poke_text),
		LABEL(static_key);
	LABEL(static_key_on), LABEL(__perf_event_task_sched_out), LABEL(__switch_to_asm),
		LABEL(__switch_to);
	LABEL(finish_switch), LABEL(ret_from_fork), LABEL(vcpu_thread), LABEL(vm_exit),
		LABEL(module_work), LABEL(unless_alone);
	return k;
}

static void key_bytes(const struct kernel *k, uint8_t bytes[KEY_SIZE])
{
	const uint8_t jump[KEY_SIZE] = { 0xe9, k->static_key_on - k->static_key - KEY_SIZE };
	size_t len;

	memcpy(bytes, k->key_is_on ? jump : elf_file_code(&k->file, k->static_key, &len), KEY_SIZE);
}

const struct insn *kernel_insn(struct kernel *k, uint64_t ip)
{
	struct insn *known = g_hash_table_lookup(k->insns, &ip), insn;
	uint8_t key[KEY_SIZE];
	const uint8_t *code;
	size_t len = 0;

	if (known)
		return known;
	code = elf_file_code(&k->file, ip, &len);
	key_bytes(k, key);
	insn = ip == k->static_key ? insn_decode(ip, key, KEY_SIZE, k->bits) :
				     insn_decode(ip, code, len, k->bits);
	g_hash_table_add(k->insns, known = g_memdup2(&insn, sizeof(insn)));
	return known;
}

void kernel_flip_key(struct kernel *k, struct recorder *r, struct moment_on_cpu at)
{
	struct __attribute__((packed)) {
		uint64_t addr;
		uint16_t old_len, new_len;
		uint8_t old[KEY_SIZE], new[KEY_SIZE];
	} poke = { k->static_key, KEY_SIZE, KEY_SIZE };

	key_bytes(k, poke.old);
	k->key_is_on = !k->key_is_on;
	key_bytes(k, poke.new);
	g_hash_table_remove(k->insns, &k->static_key);
	recorder_put(r, at, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, &poke, sizeof(poke),
		     NULL);
}

static void write_file(const char *dir, const char *name, const void *bytes, size_t len)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	if (!g_file_set_contents_full(path, bytes, len, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		err(1, "%s", path);
}

void kernel_publish(struct kernel *k, const char *dir, struct recorder *r)
{
	g_autoptr(GString) kallsyms = g_string_new(NULL), modules = g_string_new("");
	uint64_t text = k->_text;
	struct symbol symbol;

	for (uint64_t addr = text; addr <= label(k, "_etext"); addr++)
		if (symtab_find(elf_file_symtab(&k->file), addr, &symbol) && symbol.start == addr)
			g_string_append_printf(kallsyms, "%0*" PRIx64 " T %s\n", k->bits / 4, addr,
					       symbol.name);
	recorder_kernel(r, text, TEXT_SIZE, "[kernel.kallsyms]_text");
	if (k->module_work) {
		g_string_append_printf(kallsyms, "%0*" PRIx64 " t module_work\t[demo]\n",
				       k->bits / 4, k->module_work);
		g_string_printf(modules, "demo %d 0 - Live 0x%" PRIx64 "\n", TEXT_SIZE,
				k->module_work);
		recorder_kernel(r, k->module_work, TEXT_SIZE, "[demo]");
	}
	mkdir(dir, 0700);
	write_file(dir, "kallsyms", kallsyms->str, kallsyms->len);
	write_file(dir, "modules", modules->str, modules->len);
	write_file(dir, "kcore", g_bytes_get_data(k->file.bytes, NULL),
		   g_bytes_get_size(k->file.bytes));
}
