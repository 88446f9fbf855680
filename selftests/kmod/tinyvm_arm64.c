// SPDX-License-Identifier: GPL-2.0
/* The tiny VMM's arm64 half: it puts a vCPU straight into any state and translation regime. */
#include <asm/ptrace.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kmod/tinyvm.h"

#define CORE_REG(name) \
	(KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | KVM_REG_ARM_CORE_REG(name))
#define X(n) (CORE_REG(regs.regs) + 2ULL * (n))
#define SCTLR ARM64_SYS_REG(3, 0, 1, 0, 0)
#define TTBR0 ARM64_SYS_REG(3, 0, 2, 0, 0)
#define TTBR1 ARM64_SYS_REG(3, 0, 2, 0, 1)
#define TCR ARM64_SYS_REG(3, 0, 2, 0, 2)
#define MAIR ARM64_SYS_REG(3, 0, 10, 2, 0)
#define DACR ARM64_SYS_REG(3, 4, 3, 0, 0)
#define KEY_IA_LOW ARM64_SYS_REG(3, 0, 2, 1, 0)
#define MMFR0 ARM64_SYS_REG(3, 0, 0, 7, 0)
#define MMFR2 ARM64_SYS_REG(3, 0, 0, 7, 2)

#define SCTLR_MMU_AND_CACHES 0x1005
#define SCTLR_SIGN_IA (1U << 31)
#define TCR_TOP_BYTES (3ULL << 37)
#define TCR_DS (1ULL << 59)
#define TTBCR_LONG (1U << 31)
#define PSR32_USER 0x10
#define PSR32_SUPERVISOR 0x13
#define PSR32_THUMB 0x20
#define ENTRY_ACCESSED 0x400
#define ENTRY_USER 0x40

#define ROOT TINYVM_PAGE
#define CODE_STRIDE 256
#define STACKS_AT (1U << 20)
#define STACK_BYTES (80U << 10)
#define STACK_TAG (0x5aULL << 56)
#define EXTRA_MMIO (EXTRA_UNMAPPED + 1)

extern const struct guest_code guest_plain, guest_signed, guest_leaf, guest_signed_leaf;
extern const struct guest_code guest_gcc, guest_apcs, guest_aapcs, guest_thumb, guest_thumb_leaf;

enum flag {
	SIGNED = 1,
	TAGGED = 2, /* the stack pointer has a top byte */
	WIDE = 4, /* guest-physical addresses have 52 bits */
	AARCH32 = 8,
	THUMB = 16,
	SHORT = 32, /* AArch32's first format of tables */
	COMPAT = 64, /* user code runs under an AArch64 kernel */
};

static const struct mode {
	const char *name;
	unsigned int granule, bits, page_shift; /* @bits 0: the MMU is off */
	const struct guest_code *code;
	unsigned int flags;
} modes[] = {
	{ "4k-48", 12, 48, 12, &guest_plain },
	{ "4k-39-signed", 12, 39, 12, &guest_signed, SIGNED },
	{ "4k-52-signed", 12, 52, 12, &guest_signed, SIGNED | WIDE },
	{ "4k-2m-leaf", 12, 48, 21, &guest_leaf },
	{ "4k-1g", 12, 39, 30, &guest_plain },
	{ "16k-47", 14, 47, 14, &guest_plain },
	{ "16k-48-signed-leaf", 14, 48, 14, &guest_signed_leaf, SIGNED },
	{ "16k-52-32m", 14, 52, 25, &guest_plain, WIDE },
	{ "64k-42", 16, 42, 16, &guest_plain },
	{ "64k-48-512m-signed", 16, 48, 29, &guest_signed, SIGNED },
	{ "64k-52-signed", 16, 52, 16, &guest_signed, SIGNED | WIDE },
	{ "tagged", 12, 48, 12, &guest_plain, TAGGED },
	{ "tagged-signed", 12, 48, 12, &guest_signed, TAGGED | SIGNED },
	{ "mmu-off", 12, 0, 30, &guest_plain },
	{ "arm-gcc", 12, 32, 12, &guest_gcc, AARCH32 | SHORT },
	{ "arm-apcs", 12, 32, 20, &guest_apcs, AARCH32 | SHORT },
	{ "arm-aapcs", 12, 32, 12, &guest_aapcs, AARCH32 | COMPAT },
	{ "thumb", 12, 32, 21, &guest_thumb, AARCH32 | THUMB },
	{ "thumb-leaf", 12, 32, 12, &guest_thumb_leaf, AARCH32 | THUMB | COMPAT },
};

static const struct mode *mode_of(const struct tinyvm_config *config)
{
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!config->mode || !strcmp(config->mode, modes[i].name))
			return &modes[i];
	abort();
}

static bool el1_is_32bit(const struct tinyvm_config *config)
{
	return mode_of(config)->flags & AARCH32 &&
	       !(mode_of(config)->flags & COMPAT && config->user);
}

uint64_t tinyvm_arch_window_gpa(const struct tinyvm_config *config)
{
	return (mode_of(config)->flags & WIDE ? 0xdULL << 48 : 0) + (1U << 30) + TINYVM_WINDOW;
}

/* Kernel code is in the high half, and both use the top bit that the mode has. */
static uint64_t window_gva(const struct tinyvm_config *config)
{
	const struct mode *mode = mode_of(config);

	if (!mode->bits)
		return tinyvm_arch_window_gpa(config);
	if (config->user || mode->flags & AARCH32)
		return (3ULL << (mode->bits - 2)) + TINYVM_WINDOW;
	return (~0ULL << mode->bits) + (1U << 30) + TINYVM_WINDOW;
}

/* Pages are shuffled, so that neighbours in virtual memory are none in physical. */
static uint64_t physical_offset(const struct mode *mode, uint64_t offset)
{
	uint64_t page = 1ULL << mode->granule;

	if (mode->page_shift != mode->granule || offset >= TINYVM_WINDOW)
		return offset;
	return offset / page * 37 % (TINYVM_WINDOW / page) * page + offset % page;
}

static uint64_t encode_address(const struct mode *mode, uint64_t gpa)
{
	if (mode->granule == 16)
		return (gpa & 0xffffffffffff) | gpa >> 48 << 12;
	return (gpa & 0x3ffffffffffff) | gpa >> 50 << 8;
}

static void map_long(struct tinyvm_machine *machine, uint64_t *unused, uint64_t gva, uint64_t gpa)
{
	const struct mode *mode = mode_of(machine->config);
	unsigned int stride = mode->granule - 3, shift = mode->granule;
	uint64_t table = ROOT, *entry;

	while (shift + stride < mode->bits)
		shift += stride;
	for (gva &= (1ULL << mode->bits) - 1;; shift -= stride) {
		entry = (uint64_t *)(machine->tables + table) +
			(gva >> shift & ((1 << stride) - 1));
		if (shift == mode->page_shift)
			break;
		*entry = *entry ?: (*unused += 1ULL << mode->granule) | 3;
		table = *entry - 3;
	}
	*entry = encode_address(mode, gpa & -(1ULL << shift)) | ENTRY_ACCESSED |
		 (machine->config->user ? ENTRY_USER : 0) | (shift == mode->granule ? 3 : 1);
}

static void map_short(struct tinyvm_machine *machine, uint64_t *unused, uint64_t gva, uint64_t gpa)
{
	uint32_t *entry = (uint32_t *)(machine->tables + ROOT) + (gva >> 20);
	uint32_t access = machine->config->user ? 3 : 1, cached = 0xc;

	if (mode_of(machine->config)->page_shift == 20) {
		*entry = (gpa & 0xfff00000) | access << 10 | cached | 2;
		return;
	}
	*entry = *entry ?: (*unused += 1024) | 1;
	((uint32_t *)(machine->tables + *entry - 1))[gva >> 12 & 255] =
		gpa | access << 4 | cached | 2;
}

static uint64_t extra_gva(const struct tinyvm_config *config, unsigned int page)
{
	return window_gva(config) + TINYVM_WINDOW + page * TINYVM_PAGE;
}

static uint64_t get_reg(int fd, uint64_t id)
{
	uint64_t value = 0;

	MUST(ioctl(fd, KVM_GET_ONE_REG, &(struct kvm_one_reg){ id, (uintptr_t)&value }));
	return value;
}

static void set_reg(int fd, uint64_t id, uint64_t value)
{
	MUST(ioctl(fd, KVM_SET_ONE_REG, &(struct kvm_one_reg){ id, (uintptr_t)&value }));
}

static int init_vcpu(int vm, int fd, const struct tinyvm_config *config)
{
	struct kvm_vcpu_init init = {};

	MUST(ioctl(vm, KVM_ARM_PREFERRED_TARGET, &init));
	if (mode_of(config)->flags & SIGNED)
		init.features[0] |=
			1 << KVM_ARM_VCPU_PTRAUTH_ADDRESS | 1 << KVM_ARM_VCPU_PTRAUTH_GENERIC;
	if (el1_is_32bit(config))
		init.features[0] |= 1 << KVM_ARM_VCPU_EL1_32BIT;
	return ioctl(fd, KVM_ARM_VCPU_INIT, &init);
}

/* Only a vCPU can be asked what it has, so one is made for that. */
static bool is_supported(int kvm, const struct tinyvm_config *config)
{
	const struct mode *mode = mode_of(config);
	int vm = MUST(ioctl(kvm, KVM_CREATE_VM, 0)), fd = MUST(ioctl(vm, KVM_CREATE_VCPU, 0));
	bool supported = !init_vcpu(vm, fd, config);

	if (supported && mode->granule == 14)
		supported = get_reg(fd, MMFR0) >> 20 & 15;
	/* On an emulated host with 16k pages, the tests of such guests never end. */
	if (supported && mode->flags & WIDE)
		supported = getpagesize() == 4096 &&
			    ioctl(kvm, KVM_CHECK_EXTENSION, KVM_CAP_ARM_VM_IPA_SIZE) >= 52 &&
			    get_reg(fd, MMFR2) >> 16 & 15;
	close(fd);
	close(vm);
	return supported;
}

int tinyvm_arch_vm_type(int kvm, const struct tinyvm_config *config)
{
	if (!is_supported(kvm, config))
		return -1;
	return mode_of(config)->flags & WIDE ? KVM_VM_TYPE_ARM_IPA_SIZE(52) : 0;
}

void tinyvm_arch_build(struct tinyvm_machine *machine)
{
	const struct tinyvm_config *config = machine->config;
	const struct mode *mode = mode_of(config);
	uint64_t unused = 2 * ROOT, *record = (uint64_t *)machine->unvisited;

	for (uint64_t at = 0; mode->bits && at < TINYVM_WINDOW + (EXTRA_MMIO + 1) * TINYVM_PAGE;
	     at += 1ULL << mode->granule) {
		if (at / TINYVM_PAGE != TINYVM_WINDOW / TINYVM_PAGE + EXTRA_UNMAPPED)
			(mode->flags & SHORT ? map_short : map_long)(
				machine, &unused, window_gva(config) + at,
				tinyvm_arch_window_gpa(config) + physical_offset(mode, at));
	}
	for (unsigned int i = 0; i < config->vcpus; i++)
		memcpy(machine->window +
			       physical_offset(mode, (uint64_t)(config->copy + i) * CODE_STRIDE),
		       (const uint8_t *)mode->code - mode->code->back, mode->code->end);
	record[0] = config->fp == FP_CYCLE ? extra_gva(config, EXTRA_UNVISITED) : 0;
	record[1] = TINYVM_FAKE_RETURN;
}

static uint64_t translation_control(const struct tinyvm_config *config)
{
	const struct mode *mode = mode_of(config);
	uint64_t size = 64 - (mode->bits ?: 48), output = mode->flags & WIDE ? 6 : 2;
	uint64_t low = mode->granule == 12 ? 0 : mode->granule == 14 ? 2 : 1;
	uint64_t high = mode->granule == 12 ? 2 : mode->granule == 14 ? 1 : 3;

	if (el1_is_32bit(config))
		return mode->flags & SHORT ? 0 : TTBCR_LONG;
	return size | low << 14 | size << 16 | high << 30 | output << 32 |
	       (mode->flags & TAGGED ? TCR_TOP_BYTES : 0) |
	       (mode->flags & WIDE && mode->granule != 16 ? TCR_DS : 0);
}

static void set_mode(int fd, const struct tinyvm_config *config)
{
	const struct mode *mode = mode_of(config);
	bool high = window_gva(config) >> 63;
	uint64_t state = config->user ? PSR_MODE_EL0t : PSR_MODE_EL1h;

	if (mode->flags & AARCH32)
		state = (config->user ? PSR32_USER : PSR32_SUPERVISOR) |
			(mode->flags & THUMB ? PSR32_THUMB : 0);
	set_reg(fd, CORE_REG(regs.pstate), state | PSR_I_BIT | PSR_F_BIT);
	/* The other half's table is empty. */
	set_reg(fd, TTBR0, high ? 0 : ROOT);
	set_reg(fd, TTBR1, high ? ROOT : 0);
	set_reg(fd, TCR, translation_control(config));
	set_reg(fd, MAIR, 0xff);
	if (el1_is_32bit(config))
		set_reg(fd, DACR, 1);
	if (mode->flags & SIGNED)
		set_reg(fd, KEY_IA_LOW, 0x0123456789abcdef);
	set_reg(fd, SCTLR,
		get_reg(fd, SCTLR) | (mode->bits ? SCTLR_MMU_AND_CACHES : 0) |
			(mode->flags & SIGNED ? SCTLR_SIGN_IA : 0));
}

static uint64_t code_gva(const struct tinyvm_config *config, unsigned int vcpu)
{
	return window_gva(config) + (uint64_t)(config->copy + vcpu) * CODE_STRIDE;
}

void tinyvm_arch_start_vcpu(struct tinyvm_machine *machine, int fd, unsigned int index)
{
	const struct tinyvm_config *config = machine->config;
	unsigned int flags = mode_of(config)->flags;
	uint64_t sp = window_gva(config) + STACKS_AT + (index + 1ULL) * STACK_BYTES - 64;

	MUST(init_vcpu(machine->fd, fd, config));
	set_mode(fd, config);
	set_reg(fd, CORE_REG(regs.pc), code_gva(config, index));
	if (flags & AARCH32)
		set_reg(fd, X(config->user ? 13 : 19), sp);
	else
		set_reg(fd, config->user ? CORE_REG(regs.sp) : CORE_REG(sp_el1),
			flags & TAGGED ? sp ^ STACK_TAG : sp);
	set_reg(fd, X(0), config->depth);
	set_reg(fd, X(1), config->work);
	set_reg(fd, X(2), tinyvm_final_fp(config, extra_gva(config, 0)));
	set_reg(fd, X(3), extra_gva(config, EXTRA_MMIO));
}

void tinyvm_expect(const struct tinyvm_config *config, unsigned int vcpu,
		   struct tinyvm_chain *chain)
{
	tinyvm_expect_of(config, mode_of(config)->code, code_gva(config, vcpu), chain);
}
