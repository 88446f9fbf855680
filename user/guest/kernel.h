/* SPDX-License-Identifier: GPL-2.0 */
/* What one boot of a Linux guest has given away of itself: symbols, unwind rules and layouts. */
#ifndef GUEST_KERNEL_H
#define GUEST_KERNEL_H

#include "guest/arch.h"
#include "guest/rows.h"
#include "guest/types.h"
#include "symbols/elf_file.h"

/* Most are data, which only a kernel with CONFIG_KALLSYMS_ALL lists. */
#define KERNEL_SYMBOLS(X)                             \
	X(SYM_STEXT, "_stext")                        \
	X(SYM_ETEXT, "_etext")                        \
	X(SYM_SINITTEXT, "_sinittext")                \
	X(SYM_EINITTEXT, "_einittext")                \
	X(SYM_ENTRY_TEXT_START, "__entry_text_start") \
	X(SYM_ENTRY_TEXT_END, "__entry_text_end")     \
	X(SYM_START_NOTES, "__start_notes")           \
	X(SYM_STOP_NOTES, "__stop_notes")             \
	X(SYM_START_BTF, "__start_BTF")               \
	X(SYM_STOP_BTF, "__stop_BTF")                 \
	X(SYM_START_ORC_IPS, "__start_orc_unwind_ip") \
	X(SYM_STOP_ORC_IPS, "__stop_orc_unwind_ip")   \
	X(SYM_START_ORC, "__start_orc_unwind")        \
	X(SYM_LINUX_BANNER, "linux_banner")           \
	X(SYM_INIT_TASK, "init_task")                 \
	X(SYM_MODULES, "modules")                     \
	X(SYM_BPF_KALLSYMS, "bpf_kallsyms")           \
	X(SYM_INIT_TOP_PGT, "init_top_pgt")           \
	X(SYM_SWAPPER_PG_DIR, "swapper_pg_dir")       \
	X(SYM_GDT_PAGE, "gdt_page")                   \
	X(SYM_CURRENT_TASK, "current_task")           \
	X(SYM_PCPU_HOT, "pcpu_hot")                   \
	X(SYM_ENTRY_TASK, "__entry_task")             \
	X(SYM_VDSO_START, "vdso_start")               \
	X(SYM_VDSO_END, "vdso_end")                   \
	X(SYM_VMEMMAP_BASE, "vmemmap_base")           \
	X(SYM_MEM_MAP, "mem_map")

enum known_symbol {
	KERNEL_SYMBOLS(TYPES_ENUM) SYM_COUNT
};

#define REGION_NAME_MAX 64

/* A stretch of kernel code: part of the kernel's image or of a module, or a BPF program. */
struct region {
	struct rows rows; /* which also say where it is */
	char name[REGION_NAME_MAX]; /* of the module; "bpf"; empty for the image */
	struct build_id build_id;
	struct symtab own_symbols; /* the image's are the kernel's */
	uint64_t owner; /* the address of the structure that describes it; 0 for the image */
	struct guestcc_canary canaries[GUESTCC_CANARIES];

	/* For whoever uploads it. */
	uint32_t handle;
	uint32_t first_plan, last_plan;
	uint64_t retired_at;
};

struct stub {
	uint64_t addr;
	char name[56];
};

struct kernel_options {
	struct elf_file *vmlinux; /* may be NULL */
	const struct symbol_sink *observer; /* hears of every symbol; may be NULL */
	const struct notices *notices; /* for what is missing */
};

struct kernel {
	const struct guest_arch *arch;
	const struct symbol_sink *observer;
	struct guest_space space;
	unsigned int page_shift;
	uint64_t anchors[2]; /* the addresses that the architecture's anchor names have */
	uint64_t learnt_by; /* the anchor then, which may be a trampoline's */
	uint64_t cpu_anchor; /* of the vCPU that it was learnt from, as in struct guestcc_cpu */
	uint64_t page_array; /* arm64: the struct page of physical address 0, once it is needed */
	uint64_t known[SYM_COUNT]; /* 0 if missing */
	GArray *stubs; /* struct stub */
	struct symtab symbols;
	struct elf_file *vmlinux; /* if one was given, and is of this build */
	uint64_t slide; /* then: addresses in memory less those in the file */

	char release[65];
	struct build_id build_id;
	struct guestcc_canary canaries[GUESTCC_CANARIES];
	struct kernel_types types;
	struct guestcc_recipe recipe;
	bool frame_pointers, has_tables;
	unsigned int table_format; /* the architecture's own */
	const char *no_tables; /* why there are none, for a message */
	GPtrArray *regions; /* those in memory now, by address */
};

/* Learns the kernel that runs on @cpu. After a failure @err says why, of "it", the guest. */
int kernel_learn(struct kernel *kernel, struct guest_ram *ram, const struct guestcc_cpu *cpu,
		 const struct kernel_options *options, struct error *err);
void kernel_release(struct kernel *kernel);

/* Whether @cpu was running this kernel, going by its state alone. */
bool kernel_ran_on(const struct kernel *kernel, const struct guestcc_cpu *cpu);
/* Whether @canaries, the kernel's or a region's, hold in the guest's memory now. */
bool kernel_canaries_hold(struct kernel *kernel, const struct guestcc_canary *canaries);

/* The bytes of a section of the given vmlinux, and their address in memory; or NULL. */
const void *kernel_file_section(const struct kernel *kernel, const char *name, uint64_t *gva,
				size_t *len);

static inline bool has_field(const struct kernel *kernel, enum field field)
{
	return kernel->types.fields[field].found;
}

static inline uint32_t offset_of(const struct kernel *kernel, enum field field)
{
	return kernel->types.fields[field].offset;
}

/* At least 1, so that it can divide. */
static inline uint32_t size_of(const struct kernel *kernel, enum field field)
{
	return kernel->types.fields[field].size ?: 1;
}

/* An integer or a pointer in the structure at @gva. A field that is missing counts as a fault. */
static inline uint64_t read_field(struct kernel *kernel, uint64_t gva, enum field field)
{
	if (has_field(kernel, field))
		return guest_uint(&kernel->space, gva + offset_of(kernel, field),
				  size_of(kernel, field));
	kernel->space.fault = true;
	return 0;
}

/* A walk along a list_head or hlist_head, which ends at a fault, a loop or its limit. */
struct list_walk {
	uint64_t head, link;
	uint32_t left;
	uint32_t steps;
	uint64_t seen; /* a link from long enough ago to catch any loop */
	bool broken; /* it did not end as a list should */
};

#define LIST_WALK(list, limit) \
	((struct list_walk){ .head = (list), .link = (list), .left = (limit) })

/* Gives the next structure, whose member @link is the list's; 0 at the end. */
uint64_t kernel_list_next(struct kernel *kernel, struct list_walk *walk, enum field link);

#endif
