// SPDX-License-Identifier: GPL-2.0
/* The tiny VMM's x86 half: it puts a vCPU straight into any CPU and paging mode. */
#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kmod/tinyvm.h"

#define CR0_PE_ET_NE 0x31
#define CR0_PG 0x80000000
#define CR4_PSE 0x10
#define CR4_PAE 0x20
#define CR4_LA57 0x1000
#define EFER_LME_LMA 0x500
#define RFLAGS_IF_IOPL3 0x3202
#define PTE_PRESENT 1
#define PTE_OPEN 7 /* present, writable, user */
#define PTE_LARGE 0x80

#define ROOT TINYVM_PAGE
#define CODE_STRIDE 128
#define STACK_BYTES (48U << 10)
#define STACKS_AT (1U << 20)
#define CS_BASE 0x30000
#define SS_BASE 0x70008

extern const struct guest_code guest_x86_32, guest_x86_64;

static const struct mode {
	const char *name;
	unsigned int levels; /* of page tables */
	unsigned int page_shift;
	unsigned int code_bits;
	uint64_t kernel_base, user_base, gpa_base;
	bool segments;
} modes[] = {
	{ "4level", 4, 12, 64, 0xffff888000000000, 0x7f0000000000, 1ULL << 32 },
	{ "4level-2m", 4, 21, 64, 0xffffffff80000000, 0x550000000000, 1ULL << 32 },
	{ "4level-1g", 4, 30, 64, 0xffff888000000000, 0x7f0000000000, 1ULL << 32 },
	{ "5level", 5, 12, 64, 0xff11000000000000, 0xabcd0000000000, 1ULL << 32 },
	{ "compat", 4, 12, 32, 0xc0000000, 0x40000000, 1ULL << 32 },
	{ "unpaged", 0, 30, 32 },
	{ "32bit", 2, 12, 32, 0xc0000000, 0x40000000 },
	{ "32bit-pse", 2, 22, 32, 0xc0000000, 0x40000000, 1U << 30 },
	{ "pae", 3, 12, 32, 0xc0000000, 0x40000000, 1ULL << 32 },
	{ "pae-2m", 3, 21, 32, 0xc0000000, 0x40000000, 1ULL << 32 },
	{ "segments", 2, 12, 32, 0xc0000000, 0x40000000, .segments = true },
};

static const struct mode *mode_of(const struct tinyvm_config *config)
{
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!config->mode || !strcmp(config->mode, modes[i].name))
			return &modes[i];
	abort();
}

static const struct guest_code *code_of(const struct mode *mode)
{
	return mode->code_bits == 64 ? &guest_x86_64 : &guest_x86_32;
}

uint64_t tinyvm_x86_window_gva(const struct tinyvm_config *config)
{
	return (config->user ? mode_of(config)->user_base : mode_of(config)->kernel_base) +
	       TINYVM_WINDOW;
}

uint64_t tinyvm_arch_window_gpa(const struct tinyvm_config *config)
{
	return mode_of(config)->gpa_base + TINYVM_WINDOW;
}

/* Small pages are shuffled, so that neighbours in virtual memory are none in physical. */
static uint64_t physical_offset(const struct mode *mode, uint64_t offset)
{
	if (mode->page_shift != 12 || offset >= TINYVM_WINDOW)
		return offset;
	return offset / TINYVM_PAGE * 37 % (TINYVM_WINDOW / TINYVM_PAGE) * TINYVM_PAGE +
	       offset % TINYVM_PAGE;
}

uint8_t *tinyvm_x86_at(struct tinyvm_machine *machine, uint64_t offset)
{
	return machine->window + physical_offset(mode_of(machine->config), offset);
}

static void map_page(uint8_t *tables, uint64_t *unused, const struct mode *mode, uint64_t gva,
		     uint64_t gpa)
{
	unsigned int bits = mode->levels == 2 ? 10 : 9, size = mode->levels == 2 ? 4 : 8;
	uint64_t table = ROOT;

	for (unsigned int shift = 12 + (mode->levels - 1) * bits;; shift -= bits) {
		uint8_t *slot = tables + table + (gva >> shift & ((1 << bits) - 1)) * size;
		uint64_t entry = 0;

		memcpy(&entry, slot, size);
		if (shift == mode->page_shift)
			entry = (gpa & -(1ULL << shift)) | PTE_OPEN | (shift > 12 ? PTE_LARGE : 0);
		else if (!entry)
			entry = (*unused += TINYVM_PAGE) |
				(mode->levels == 3 && shift == 30 ? PTE_PRESENT : PTE_OPEN);
		memcpy(slot, &entry, size);
		if (shift == mode->page_shift)
			return;
		table = entry & -TINYVM_PAGE;
	}
}

static struct kvm_cpuid2 *supported_cpuid(int kvm)
{
	static struct {
		struct kvm_cpuid2 header;
		struct kvm_cpuid_entry2 entries[256];
	} cpuid;

	cpuid.header.nent = 256;
	MUST(ioctl(kvm, KVM_GET_SUPPORTED_CPUID, &cpuid));
	return &cpuid.header;
}

static bool is_supported(int kvm, const struct mode *mode)
{
	const struct kvm_cpuid2 *cpuid = supported_cpuid(kvm);

	for (const struct kvm_cpuid_entry2 *leaf = cpuid->entries;
	     leaf < cpuid->entries + cpuid->nent; leaf++) {
		if (mode->levels == 5 && leaf->function == 7 && !leaf->index)
			return leaf->ecx >> 16 & 1;
		if (mode->levels == 4 && mode->page_shift == 30 && leaf->function == 0x80000001)
			return leaf->edx >> 26 & 1;
	}
	return mode->levels != 5;
}

static uint64_t extra_gva(const struct tinyvm_config *config, enum tinyvm_extra page)
{
	return tinyvm_x86_window_gva(config) + TINYVM_WINDOW + page * TINYVM_PAGE;
}

int tinyvm_arch_vm_type(int kvm, const struct tinyvm_config *config)
{
	return is_supported(kvm, mode_of(config)) ? 0 : -1;
}

void tinyvm_arch_build(struct tinyvm_machine *machine)
{
	const struct tinyvm_config *config = machine->config;
	const struct mode *mode = mode_of(config);
	const struct guest_code *code = code_of(mode);
	uint64_t unused = ROOT, mapped = TINYVM_WINDOW + EXTRA_UNMAPPED * TINYVM_PAGE;
	uint64_t record[2] = { config->fp == FP_CYCLE ? extra_gva(config, EXTRA_UNVISITED) : 0,
			       TINYVM_FAKE_RETURN };

	MUST(ioctl(machine->fd, KVM_SET_TSS_ADDR, 0xfffbd000));
	for (uint64_t offset = 0; mode->levels && offset < mapped; offset += TINYVM_PAGE)
		map_page(machine->tables, &unused, mode, tinyvm_x86_window_gva(config) + offset,
			 tinyvm_arch_window_gpa(config) + physical_offset(mode, offset));
	for (unsigned int i = 0; i < config->vcpus; i++)
		memcpy(machine->window +
			       physical_offset(mode, (uint64_t)(config->copy + i) * CODE_STRIDE),
		       (const uint8_t *)code - code->back, code->end);
	for (size_t i = 0; i < 2; i++)
		memcpy(machine->unvisited + i * mode->code_bits / 8, &record[i],
		       mode->code_bits / 8);
}

static void set_mode(int fd, const struct tinyvm_config *config)
{
	const struct mode *mode = mode_of(config);
	struct kvm_segment flat = { .limit = ~0U,
				    .present = 1,
				    .dpl = config->user ? 3 : 0,
				    .s = 1,
				    .g = 1,
				    .db = 1,
				    .type = 3 };
	struct kvm_sregs sregs;

	MUST(ioctl(fd, KVM_GET_SREGS, &sregs));
	flat.selector = 0x10 | flat.dpl;
	sregs.cs = sregs.ss = sregs.ds = sregs.es = sregs.fs = sregs.gs = flat;
	sregs.cs.selector = 0x08 | flat.dpl;
	sregs.cs.type = 11;
	sregs.cs.l = mode->code_bits == 64;
	sregs.cs.db = !sregs.cs.l;
	sregs.cs.base = mode->segments ? CS_BASE : 0;
	sregs.ss.base = mode->segments ? SS_BASE : 0;
	if (config->work == WORK_WANDER)
		sregs.idt.base = sregs.gdt.base = tinyvm_x86_window_gva(config) + TINYVM_WINDOW / 2;
	sregs.cr0 = CR0_PE_ET_NE | (mode->levels ? CR0_PG : 0);
	sregs.cr3 = ROOT;
	sregs.cr4 = (mode->page_shift == 22 ? CR4_PSE : 0) | (mode->levels >= 3 ? CR4_PAE : 0) |
		    (mode->levels == 5 ? CR4_LA57 : 0);
	sregs.efer = mode->levels >= 4 ? EFER_LME_LMA : 0;
	MUST(ioctl(fd, KVM_SET_SREGS, &sregs));
}

static uint64_t code_gva(const struct tinyvm_config *config, unsigned int vcpu)
{
	return tinyvm_x86_window_gva(config) + (uint64_t)(config->copy + vcpu) * CODE_STRIDE;
}

void tinyvm_arch_start_vcpu(struct tinyvm_machine *machine, int fd, unsigned int index)
{
	const struct tinyvm_config *config = machine->config;
	const struct mode *mode = mode_of(config);
	struct kvm_regs regs = {
		.rip = code_gva(config, index) - (mode->segments ? CS_BASE : 0),
		.rsp = tinyvm_x86_window_gva(config) + STACKS_AT + (index + 1ULL) * STACK_BYTES -
		       64 - (mode->segments ? SS_BASE : 0),
		.rflags = RFLAGS_IF_IOPL3,
		.rcx = config->depth,
		.rdi = config->work,
		.rsi = tinyvm_final_fp(config, extra_gva(config, 0)),
	};

	MUST(ioctl(fd, KVM_SET_CPUID2, supported_cpuid(machine->kvm)));
	set_mode(fd, config);
	MUST(ioctl(fd, KVM_SET_REGS, &regs));
}

void tinyvm_expect(const struct tinyvm_config *config, unsigned int vcpu,
		   struct tinyvm_chain *chain)
{
	tinyvm_expect_of(config, code_of(mode_of(config)), code_gva(config, vcpu), chain);
}
