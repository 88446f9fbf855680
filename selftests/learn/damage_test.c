// SPDX-License-Identifier: GPL-2.0
/* Learning Debian's kernel from its RAM, after parts of that have been damaged. */
#include <kselftest_harness.h>

#include "base/scoped.h"
#include "guest/kallsyms_layout.h"
#include "guest/task.h"
#include "learn/saved.h"

FIXTURE(guest)
{
	struct saved_guest saved;
	struct kernel sound, damaged;
	GString *said;
};

static char *built(const char *name)
{
	return g_strdup_printf("%s/guest/%s", getenv("BUILD") ?: "build", name);
}

FIXTURE_SETUP(guest)
{
	g_autofree char *path = built("6.12/ram");

	self->said = g_string_new(NULL);
	ASSERT_TRUE(saved_guest_open(&self->saved, path));
	ASSERT_EQ(0, saved_guest_learn(&self->saved, NULL, &self->sound, self->said));
	ASSERT_STREQ("", self->said->str);
}

FIXTURE_TEARDOWN(guest)
{
	kernel_release(&self->sound);
	kernel_release(&self->damaged);
	saved_guest_release(&self->saved);
	g_string_free(self->said, true);
}

#define AT(self, gva) saved_guest_at(&(self)->saved, &(self)->sound, gva)
#define LEARN(self, vmlinux) \
	saved_guest_learn(&(self)->saved, vmlinux, &(self)->damaged, (self)->said)
#define EXPECT_SAID(self, text) \
	EXPECT_NE(NULL, strstr((self)->said->str, text)) TH_LOG("it said: %s", (self)->said->str)

static void scribble(uint8_t *bytes, size_t len, uint32_t seed)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(seed);

	while (len--)
		*bytes++ = g_rand_int(dice);
}

static const struct region *module_called(const struct kernel *kernel, const char *name)
{
	for (guint i = 0; i < kernel->regions->len; i++)
		if (!strcmp(((struct region *)kernel->regions->pdata[i])->name, name))
			return kernel->regions->pdata[i];
	return NULL;
}

static bool has_rule_for(const struct kernel *kernel, const char *function)
{
	const struct guestcc_rule *rule = NULL;
	uint64_t addr;

	if (symtab_address_of(&kernel->symbols, function, &addr))
		rule = rows_find(&regions_find(kernel, addr)->rows, addr);
	return rule && rule->kind == GUESTCC_RULE_CALL && rule->cfa_off == 8;
}

/* The token table, found without our decoder: its digits are followed by others than ASCII's. */
static uint8_t *find_tokens(struct saved_guest *saved, struct kernel *kernel)
{
	static const char letters[] = "a\0b\0c\0d\0e\0f\0g\0h\0i";
	uint8_t *at = saved_guest_at(saved, kernel, kernel->known[SYM_ETEXT] - 1);
	const uint8_t *end = saved->ram.bytes + saved->ram.size;

	while ((at = memmem(at + 1, end - at - 1, KALLSYMS_DIGITS, sizeof(KALLSYMS_DIGITS))))
		if (at[21] && memmem(at, 512, letters, sizeof(letters)))
			return at;
	return NULL;
}

TEST_F(guest, a_sound_one_gives_its_release_rules_modules_and_processes)
{
	struct list_walk walk = task_walk(&self->sound);
	struct guest_task init;
	uint64_t addr;

	EXPECT_TRUE(g_str_has_prefix(self->sound.release, "6.12."));
	EXPECT_EQ(20, self->sound.build_id.len);
	EXPECT_FALSE(self->sound.frame_pointers);
	EXPECT_TRUE(has_rule_for(&self->sound, "do_sys_openat2"));
	ASSERT_NE(NULL, module_called(&self->sound, "omega"));
	EXPECT_EQ(20, module_called(&self->sound, "omega")->build_id.len);
	EXPECT_TRUE(symtab_address_of(&module_called(&self->sound, "omega")->own_symbols,
				      "omega_leaf", &addr));
	ASSERT_TRUE(task_next(&self->sound, &walk, &init));
	EXPECT_EQ(1, init.pid);
	EXPECT_STREQ("sh", init.comm);
}

TEST_F(guest, damaged_names_give_none_and_a_reason)
{
	uint8_t *tokens = find_tokens(&self->saved, &self->sound);

	ASSERT_NE(NULL, tokens);
	scribble(tokens - 500000, 4096, 1);
	EXPECT_EQ(-EBADMSG, LEARN(self, NULL));
	EXPECT_SAID(self, "symbol table is damaged");
	EXPECT_EQ(0, self->damaged.symbols.functions);
}

TEST_F(guest, damaged_addresses_give_no_names_and_a_reason)
{
	uint8_t *tokens = find_tokens(&self->saved, &self->sound);

	ASSERT_NE(NULL, tokens);
	scribble(tokens + 200000, 64, 2);
	EXPECT_EQ(-EBADMSG, LEARN(self, NULL));
	EXPECT_EQ(0, self->damaged.symbols.functions);
}

TEST_F(guest, a_table_that_is_not_resident_is_to_be_tried_again)
{
	self->saved.ram.absent_gpa =
		(find_tokens(&self->saved, &self->sound) - self->saved.ram.bytes) & -4096;
	self->saved.ram.absent_size = 4096;
	EXPECT_EQ(-EAGAIN, LEARN(self, NULL));
	EXPECT_SAID(self, "not resident");
}

TEST_F(guest, damaged_orc_leaves_the_names_and_no_rule_or_frame_pointer_to_follow)
{
	scribble(AT(self, self->sound.known[SYM_START_ORC] + 600000), 600, 3);
	ASSERT_EQ(0, LEARN(self, NULL));
	EXPECT_SAID(self,
		    "no kernel stacks: the kernel has no frame pointers and its ORC is damaged");
	EXPECT_EQ(self->sound.symbols.functions, self->damaged.symbols.functions);
	EXPECT_FALSE(has_rule_for(&self->damaged, "do_sys_openat2"));
	EXPECT_FALSE(self->damaged.frame_pointers);
}

TEST_F(guest, damaged_btf_leaves_the_names_and_rules)
{
	scribble(AT(self, self->sound.known[SYM_START_BTF] + 100000), 4096, 4);
	ASSERT_EQ(0, LEARN(self, NULL));
	EXPECT_SAID(self, "no processes or modules: the kernel has damaged BTF");
	EXPECT_TRUE(has_rule_for(&self->damaged, "do_sys_openat2"));
	EXPECT_EQ(0, self->damaged.recipe.field_count);
}

/* The list starts with the module that was loaded last. */
TEST_F(guest, a_list_of_modules_that_loops_gives_those_before_the_loop)
{
	uint64_t link =
		module_called(&self->sound, "omega")->owner + offset_of(&self->sound, MODULE_LIST);

	memcpy(AT(self, link), &link, sizeof(link));
	ASSERT_EQ(0, LEARN(self, NULL));
	EXPECT_SAID(self, "a list is broken");
	EXPECT_NE(NULL, module_called(&self->damaged, "omega"));
	EXPECT_EQ(NULL, module_called(&self->damaged, "alpha"));
}

TEST_F(guest, a_module_with_another_build_id_retires_its_region)
{
	g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func((GDestroyNotify)region_free);
	const struct region *omega = module_called(&self->sound, "omega");
	bool broken;

	*AT(self, omega->canaries[1].gva) ^= 1;
	guest_ram_refresh(&self->saved.ram.ram);
	EXPECT_TRUE(regions_refresh(&self->sound, gone, &broken));
	ASSERT_EQ(1, gone->len);
	EXPECT_EQ(omega, gone->pdata[0]);
}

TEST_F(guest, its_vmlinux_supplies_orc_and_types_at_the_slide_that_we_find)
{
	g_autofree char *path = built("6.12/vmlinux");
	SCOPED(elf_file) vmlinux = {};
	struct error err;

	ASSERT_EQ(0, elf_file_open(&vmlinux, path, &err));
	scribble(AT(self, self->sound.known[SYM_START_ORC] + 600000), 600, 3);
	scribble(AT(self, self->sound.known[SYM_START_BTF] + 100000), 4096, 4);
	ASSERT_EQ(0, LEARN(self, &vmlinux));
	EXPECT_STREQ("", self->said->str);
	EXPECT_EQ(self->sound.known[SYM_STEXT] - 0xffffffff81000000, self->damaged.slide);
	EXPECT_TRUE(has_rule_for(&self->damaged, "do_sys_openat2"));
	EXPECT_NE(NULL, module_called(&self->damaged, "alpha"));
}

/* Debian strips its vmlinux, so this puts back some symbols, at the addresses it was linked for. */
static void add_symbol(GString *command, const struct elf_file *file, const char *name,
		       uint64_t addr)
{
	static const char *const sections[] = { ".text", ".data", ".data..percpu" };
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
		if (elf_file_section(file, sections[i], &header) &&
		    addr - header.sh_addr <= header.sh_size)
			g_string_append_printf(command, " --add-symbol %s=%s:%#lx,global", name,
					       sections[i], addr - header.sh_addr);
}

TEST_F(guest, a_vmlinux_with_symbols_stands_in_for_kallsyms)
{
	g_autofree char *path = built("6.12/vmlinux"),
			*with_symbols = built("6.12/vmlinux-with-symbols");
	g_autoptr(GString) command = g_string_new("objcopy");
	uint64_t slide = self->sound.known[SYM_STEXT] - 0xffffffff81000000, function, found;
	const uint64_t *known = self->sound.known;
	SCOPED(elf_file) vmlinux = {};
	struct error err;

	ASSERT_EQ(0, elf_file_open(&vmlinux, path, &err));
	ASSERT_TRUE(symtab_address_of(&self->sound.symbols, "do_sys_openat2", &function));
	add_symbol(command, &vmlinux, "do_sys_openat2", function - slide);
	add_symbol(command, &vmlinux, "asm_exc_divide_error",
		   self->sound.arch->anchor(&self->saved.cpu) - slide);
	add_symbol(command, &vmlinux, "_stext", known[SYM_STEXT] - slide);
	add_symbol(command, &vmlinux, "_etext", known[SYM_ETEXT] - slide);
	add_symbol(command, &vmlinux, "init_task", known[SYM_INIT_TASK] - slide);
	add_symbol(command, &vmlinux, "modules", known[SYM_MODULES] - slide);
	add_symbol(command, &vmlinux, "gdt_page", known[SYM_GDT_PAGE]);
	add_symbol(command, &vmlinux, "pcpu_hot", known[SYM_PCPU_HOT]);
	g_string_append_printf(command, " %s %s 2>/dev/null", path, with_symbols);
	ASSERT_EQ(0, system(command->str));
	elf_file_release(&vmlinux);
	ASSERT_EQ(0, elf_file_open(&vmlinux, with_symbols, &err));
	unlink(with_symbols);

	scribble(find_tokens(&self->saved, &self->sound), 256, 5);
	ASSERT_EQ(0, LEARN(self, &vmlinux));
	EXPECT_STREQ("", self->said->str);
	EXPECT_TRUE(symtab_address_of(&self->damaged.symbols, "do_sys_openat2", &found) &&
		    found == function);
	EXPECT_TRUE(has_rule_for(&self->damaged, "do_sys_openat2"));
	EXPECT_EQ(known[SYM_GDT_PAGE], self->damaged.known[SYM_GDT_PAGE]);
	EXPECT_NE(NULL, module_called(&self->damaged, "alpha"));
}

TEST_F(guest, a_vmlinux_of_another_build_is_refused)
{
	g_autofree char *path = built("6.1/vmlinux");
	SCOPED(elf_file) vmlinux = {};
	struct error err;

	ASSERT_EQ(0, elf_file_open(&vmlinux, path, &err));
	ASSERT_EQ(0, LEARN(self, &vmlinux));
	EXPECT_SAID(self, "is not the build that the guest runs");
	EXPECT_EQ(NULL, self->damaged.vmlinux);
	EXPECT_TRUE(has_rule_for(&self->damaged, "do_sys_openat2"));
}

TEST_HARNESS_MAIN
