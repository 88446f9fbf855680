// SPDX-License-Identifier: GPL-2.0
/*
 * A hypervisor in the manner of KVM's selftests: its x86-64 guest runs this very program's
 * functions, at the same addresses, until an alarm ends it.
 */
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096ULL
#define IMAGE_GPA (1ULL << 20)
#define PRESENT_WRITABLE 3

#define GUEST __attribute__((noipa, optimize("no-omit-frame-pointer", "no-optimize-sibling-calls")))

extern char __executable_start[], _end[];

static uint64_t tables[32][512] __attribute__((aligned(PAGE)));
static char stack[4 * PAGE] __attribute__((aligned(PAGE)));

GUEST static void guest_spin(void)
{
	for (volatile unsigned long count = 0;; count++)
		__asm__ volatile("" : : "r"(__builtin_frame_address(0)));
}

GUEST static void guest_work(void)
{
	guest_spin();
}

GUEST static void guest_main(void)
{
	guest_work();
}

static uint64_t gpa_of(const void *address)
{
	return (const char *)address - __executable_start + IMAGE_GPA;
}

static void map_page(const char *page)
{
	static unsigned int used = 1;
	uint64_t *table = tables[0];

	for (int shift = 39; shift > 12; shift -= 9) {
		uint64_t *entry = &table[(uintptr_t)page >> shift & 511];

		*entry = *entry ?: gpa_of(tables[used++]) | PRESENT_WRITABLE;
		table = (uint64_t *)(__executable_start + (*entry & -PAGE) - IMAGE_GPA);
	}
	table[(uintptr_t)page >> 12 & 511] = gpa_of(page) | PRESENT_WRITABLE;
}

int main(void)
{
	uint64_t size = ((uintptr_t)_end - (uintptr_t)__executable_start + PAGE - 1) & -PAGE;
	struct kvm_userspace_memory_region image = { 0, 0, IMAGE_GPA, size,
						     (uintptr_t)__executable_start };
	struct kvm_regs regs = { .rip = (uintptr_t)guest_main,
				 .rsp = (uintptr_t)stack + 3 * PAGE,
				 .rflags = 0x202 };
	int kvm = open("/dev/kvm", O_RDWR), vm = ioctl(kvm, KVM_CREATE_VM, 0),
	    vcpu = ioctl(vm, KVM_CREATE_VCPU, 0);
	struct {
		struct kvm_cpuid2 header;
		struct kvm_cpuid_entry2 entries[256];
	} cpuid = { .header.nent = 256 };
	struct kvm_sregs sregs;

	for (uint64_t offset = 0; offset < size; offset += PAGE)
		map_page(__executable_start + offset);
	if (ioctl(kvm, KVM_GET_SUPPORTED_CPUID, &cpuid) || ioctl(vcpu, KVM_SET_CPUID2, &cpuid) ||
	    ioctl(vm, KVM_SET_USER_MEMORY_REGION, &image) || ioctl(vcpu, KVM_GET_SREGS, &sregs))
		return 1;
	sregs.cs = (struct kvm_segment){
		.limit = ~0U, .selector = 8, .type = 11, .present = 1, .s = 1, .l = 1, .g = 1
	};
	sregs.cr0 = 0x80000031;
	sregs.cr3 = gpa_of(tables[0]);
	sregs.cr4 = 0x20;
	sregs.efer = 0x500;
	if (ioctl(vcpu, KVM_SET_SREGS, &sregs) || ioctl(vcpu, KVM_SET_REGS, &regs))
		return 1;
	alarm(2);
	ioctl(vcpu, KVM_RUN, 0);
	return 1;
}
