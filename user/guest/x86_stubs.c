// SPDX-License-Identifier: GPL-2.0
/*
 * Hand-written kernel code. ORC has one mark for the root of a thread and for stubs that it merely
 * cannot describe, and knows nothing of code that is patched in at boot.
 */
#include "guest/kernel.h"
#include "guest/x86.h"

#define THUNK_BYTES 32

enum stub_kind {
	STUB_NONE,
	STUB_ROOT,
	STUB_THUNK,
	STUB_SAFE_RET,
	STUB_SAVE_REGS,
	STUB_SWITCH,
};

static const struct {
	const char *prefix;
	enum stub_kind kind;
} stub_kinds[] = {
	{ "ret_from_fork", STUB_ROOT },
	{ "startup_64", STUB_ROOT },
	{ "startup_32", STUB_ROOT },
	{ "secondary_startup_64", STUB_ROOT },
	{ "common_startup_64", STUB_ROOT },
	{ "rewind_stack_", STUB_ROOT },
	{ "__x86_indirect_thunk_r", STUB_THUNK },
	{ "__x86_indirect_its_thunk_r", STUB_THUNK },
	{ "error_entry", STUB_SAVE_REGS },
	{ "paranoid_entry", STUB_SAVE_REGS },
	{ "__switch_to_asm", STUB_SWITCH },
	{ "srso_safe_ret", STUB_SAFE_RET },
	{ "srso_alias_safe_ret", STUB_SAFE_RET },
};

static enum stub_kind kind_of(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(stub_kinds); i++) {
		const char *prefix = stub_kinds[i].prefix;

		if (name[0] == prefix[0] && name[1] == prefix[1] && name[2] == prefix[2] &&
		    g_str_has_prefix(name, prefix))
			return stub_kinds[i].kind;
	}
	return STUB_NONE;
}

bool x86_is_stub(const char *name)
{
	return kind_of(name);
}

bool x86_is_entry_stub(const char *name)
{
	static const char *const prefixes[] = {
		"entry_SYS",
		"entry_INT80",
		"syscall_return_via_sysret",
		"sysret32_from_system_call",
		"swapgs_restore_regs_and_return_to_usermode",
		"common_interrupt_return",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

static void add_patch(GArray *patches, uint64_t start, uint64_t end, struct guestcc_rule rule)
{
	g_array_append_vals(patches, &(struct patch){ start, end, rule }, 1);
}

/* From 6.6 ret_from_fork is a C function, and the root is ret_from_fork_asm. */
static bool is_c_function(const struct kernel *kernel, const char *name)
{
	for (guint i = 0; !strcmp(name, "ret_from_fork") && i < kernel->stubs->len; i++)
		if (!strcmp(g_array_index(kernel->stubs, struct stub, i).name, "ret_from_fork_asm"))
			return true;
	return false;
}

static void patch_root(const struct region *region, const struct symbol *stub, GArray *patches)
{
	for (uint64_t at = stub->start; at < stub->start + MIN(stub->size, 1024); at++) {
		const struct guestcc_rule *rule = rows_find(&region->rows, at);

		if (!rule || rule->kind <= GUESTCC_RULE_STOP)
			add_patch(patches, at, at + 1,
				  (struct guestcc_rule){ .kind = GUESTCC_RULE_ROOT });
	}
}

/* A thunk is a bare jump, or a retpoline: a call, and then the target stored over its return. */
static void patch_thunk(struct kernel *kernel, const struct symbol *stub, GArray *patches)
{
	uint64_t end = stub->start + MIN(stub->size, THUNK_BYTES);
	bool is_retpoline = guest_uint(&kernel->space, stub->start, 1) == X86_CALL;

	add_patch(patches, stub->start, stub->start + 1, x86_call_rule(8));
	add_patch(patches, stub->start + 1, end, x86_call_rule(is_retpoline ? 16 : 8));
}

/*
 * These push the registers over their own return address, which ORC goes on using. Above it are
 * the error code and the CPU's frame.
 */
static void patch_save_regs(const struct region *region, const struct symbol *stub, GArray *patches)
{
	for (uint64_t at = stub->start; at < stub->start + MIN(stub->size, 64); at++) {
		const struct guestcc_rule *rule = rows_find(&region->rows, at);

		if (!rule || rule->kind != GUESTCC_RULE_CALL)
			break;
		add_patch(patches, at, at + 1, x86_iret_rule(rule->cfa_off + 8));
	}
}

static bool saves_regs(const struct kernel *kernel, uint64_t addr)
{
	for (guint i = 0; i < kernel->stubs->len; i++) {
		const struct stub *stub = &g_array_index(kernel->stubs, struct stub, i);

		if (stub->addr == addr)
			return kind_of(stub->name) == STUB_SAVE_REGS;
	}
	return false;
}

/* After "call error_entry" the registers are on the stack, though ORC learns of it only later. */
static void patch_callers(struct kernel *kernel, GArray *patches)
{
	size_t size;
	g_autofree uint8_t *code = x86_copy_entry_text(kernel, &size);
	uint64_t start = kernel->known[SYM_ENTRY_TEXT_START];

	for (size_t i = 0; code && i + 8 <= size; i++)
		if (code[i] == X86_CALL &&
		    !memcmp(code + i + 5, "\x48\x89\xc4", 3) && /* mov %rax, %rsp */
		    saves_regs(kernel, x86_branch_target(code + i, start + i)))
			add_patch(patches, start + i + 4, start + i + 8, x86_regs_rule(8));
}

/* A mitigation may have been patched in that fills the return stack buffer by calls in a loop. */
static void patch_switch(struct kernel *kernel, const struct symbol *stub, GArray *patches)
{
	const uint8_t *call, *fence = NULL;
	uint8_t code[128];

	guest_read(&kernel->space, stub->start, code, sizeof(code));
	call = memmem(code, sizeof(code), "\xe8\x01\x00\x00\x00\xcc", 6);
	if (call)
		fence = memmem(call, code + sizeof(code) - call, "\x0f\xae\xe8", 3);
	if (fence)
		add_patch(patches, stub->start + (call - code) + 1, stub->start + (fence - code),
			  (struct guestcc_rule){ .kind = GUESTCC_RULE_STOP });
}

void x86_patch_stubs(struct kernel *kernel, const struct region *region, GArray *patches)
{
	for (guint i = 0; i < kernel->stubs->len; i++) {
		const struct stub *stub = &g_array_index(kernel->stubs, struct stub, i);
		enum stub_kind kind = kind_of(stub->name);
		struct symbol symbol;

		if (stub->addr - region->rows.start >= region->rows.len ||
		    !symtab_find(&kernel->symbols, stub->addr, &symbol))
			continue;
		if (kind == STUB_ROOT && !is_c_function(kernel, stub->name))
			patch_root(region, &symbol, patches);
		else if (kind == STUB_THUNK && kernel->arch->word == 8)
			patch_thunk(kernel, &symbol, patches);
		else if (kind == STUB_SWITCH)
			patch_switch(kernel, &symbol, patches);
		else if (kind == STUB_SAFE_RET) /* starts by dropping its own return address */
			add_patch(patches, stub->addr, stub->addr + 1, x86_call_rule(16));
		else if (kind == STUB_SAVE_REGS && kernel->has_tables)
			patch_save_regs(region, &symbol, patches);
	}
	if (kernel->has_tables &&
	    kernel->known[SYM_ENTRY_TEXT_START] - region->rows.start < region->rows.len)
		patch_callers(kernel, patches);
}
