// SPDX-License-Identifier: GPL-2.0
/* The numbers are from AMD's APM volume 2, appendix C; Intel's SDM volume 3, appendix C; and ESR_EL2.EC. */
#include "collect/exits.h"

#include <glib.h>
#include <stdio.h>
#include <uapi/guestcc_ring.h>

#define SVM(first, last) GUESTCC_EXIT_SVM | (first), GUESTCC_EXIT_SVM | (last)
#define VMX(first, last) GUESTCC_EXIT_VMX | (first), GUESTCC_EXIT_VMX | (last)
#define ARM64(first, last) GUESTCC_EXIT_ARM64 | (first), GUESTCC_EXIT_ARM64 | (last)

/* The first range that holds a number names it. */
static const struct {
	uint32_t first, last;
	const char *name;
} exits[] = {
	/* clang-format off */
	{ SVM(0x00, 0x1f), "control-register" },	{ VMX(28, 28), "control-register" },
	{ SVM(0x20, 0x3f), "debug-register" },		{ VMX(29, 29), "debug-register" },
	{ SVM(0x4e, 0x4e), "shadow-page-fault" },
	{ SVM(0x40, 0x5f), "exception" },		{ VMX(0, 0), "exception" },
	{ SVM(0x60, 0x62), "host-interrupt" },		{ VMX(1, 1), "host-interrupt" },
	{ SVM(0x64, 0x64), "interrupt-window" },	{ VMX(7, 8), "interrupt-window" },
	{ SVM(0x65, 0x65), "control-register" },
	{ SVM(0x6e, 0x6e), "rdtsc" },			{ VMX(16, 16), "rdtsc" },
	{ SVM(0x6f, 0x6f), "rdpmc" },			{ VMX(15, 15), "rdpmc" },
	{ SVM(0x72, 0x72), "cpuid" },			{ VMX(10, 10), "cpuid" },
	{ SVM(0x74, 0x74), "iret" },
	{ SVM(0x77, 0x77), "pause" },			{ VMX(40, 40), "pause" },
	{ SVM(0x78, 0x78), "hlt" },			{ VMX(12, 12), "hlt" },
	{ SVM(0xa6, 0xa6), "hlt" },
	{ SVM(0x79, 0x7a), "invlpg" },			{ VMX(14, 14), "invlpg" },
	{ SVM(0x7b, 0x7b), "port-io" },			{ VMX(30, 30), "port-io" },
	{ SVM(0x7c, 0x7c), "msr" },			{ VMX(31, 32), "msr" },
	{ SVM(0x7d, 0x7d), "task-switch" },		{ VMX(9, 9), "task-switch" },
	{ SVM(0x7f, 0x7f), "shutdown" },		{ VMX(2, 2), "shutdown" },
	{ SVM(0x81, 0x81), "hypercall" },		{ VMX(18, 18), "hypercall" },
	{ SVM(0x80, 0x86), "nested-virtualization" },	{ VMX(19, 27), "nested-virtualization" },
	{ SVM(0x89, 0x89), "wbinvd" },			{ VMX(54, 54), "wbinvd" },
	{ SVM(0x8a, 0x8c), "monitor-mwait" },		{ VMX(36, 36), "monitor-mwait" },
	{ SVM(0x8d, 0x8d), "xsetbv" },			{ VMX(55, 55), "xsetbv" },
	{ SVM(0xa2, 0xa2), "invpcid" },			{ VMX(58, 58), "invpcid" },
	{ SVM(0x400, 0x400), "nested-page-fault" },	{ VMX(48, 48), "nested-page-fault" },
							{ VMX(49, 49), "mmio" },
	{ SVM(0x401, 0x402), "apic" },			{ VMX(43, 45), "apic" },
							{ VMX(56, 56), "apic" },
							{ VMX(52, 52), "preemption-timer" },
							{ VMX(62, 62), "dirty-log-full" },

	{ ARM64(GUESTCC_EXIT_ARM64_INTERRUPT, GUESTCC_EXIT_ARM64_INTERRUPT), "host-interrupt" },
	{ ARM64(0x01, 0x01), "wfi-wfe" },
	{ ARM64(0x07, 0x07), "floating-point" },	{ ARM64(0x19, 0x19), "floating-point" },
	{ ARM64(0x09, 0x09), "pointer-authentication" },
	{ ARM64(0x03, 0x0c), "system-register" },	{ ARM64(0x18, 0x18), "system-register" },
	{ ARM64(0x12, 0x13), "hypercall" },		{ ARM64(0x16, 0x17), "hypercall" },
	{ ARM64(0x20, 0x20), "nested-page-fault" },	{ ARM64(0x24, 0x24), "page-fault-or-mmio" },
	{ ARM64(0x30, 0x3c), "debug" },
	/* clang-format on */
};

const char *exit_name(uint32_t exit, char text[EXIT_NAME_MAX])
{
	for (size_t i = 0; i < G_N_ELEMENTS(exits); i++)
		if (exit >= exits[i].first && exit <= exits[i].last)
			return exits[i].name;
	if (!exit)
		return "unknown";
	snprintf(text, EXIT_NAME_MAX, "reason-%#x", GUESTCC_EXIT_CODE(exit));
	return text;
}
