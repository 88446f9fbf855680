// SPDX-License-Identifier: GPL-2.0
/* The guest's compiled BPF programs and trampolines, from the list behind /proc/kallsyms. */
#include "guest/regions.h"

#define PROGRAMS_MAX 65536
#define PROGRAM_BYTES_MAX (4U << 20)

/* A program is called "bpf_prog_" and then a hash of its instructions. */
#define HASH_IN_NAME 9

bool bpf_add_regions(struct kernel *kernel)
{
	struct list_walk walk = LIST_WALK(kernel->known[SYM_BPF_KALLSYMS], PROGRAMS_MAX);
	int64_t limit = guest_ram_work(kernel->space.ram) + WORK_PER_REFRESH;
	uint64_t ksym;

	if (!walk.head || !has_field(kernel, BPF_KSYM_LIST))
		return true;
	while (guest_ram_work(kernel->space.ram) < limit &&
	       (ksym = kernel_list_next(kernel, &walk, BPF_KSYM_LIST))) {
		uint64_t start = read_field(kernel, ksym, BPF_KSYM_START);
		uint64_t len = read_field(kernel, ksym, BPF_KSYM_END) - start;
		uint64_t name = ksym + offset_of(kernel, BPF_KSYM_NAME);
		struct region *region =
			len <= PROGRAM_BYTES_MAX ? regions_prepare(kernel, start, len, ksym) : NULL;
		char text[128];

		if (!region)
			continue;
		strcpy(region->name, "bpf");
		/* The kernel fills freed code with breakpoints, while it leaves the name as it was. */
		region->canaries[0] = regions_canary(kernel, (start + len / 2) & ~7ULL);
		region->canaries[1] = regions_canary(kernel, (name + HASH_IN_NAME + 7) & ~7ULL);
		guest_string(&kernel->space, name, text, sizeof(text));
		symtab_add(&region->own_symbols,
			   &(struct symbol){ start, len, text, .rank = SYMBOL_LOCAL });
		if (kernel->observer)
			kernel->observer->add(kernel->observer->ctx, start, 't', text,
					      region->name);
		kernel->arch->make_extra_rules(kernel, region, 0);
		regions_commit(kernel, region);
	}
	return !walk.broken;
}
