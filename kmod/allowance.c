// SPDX-License-Identifier: GPL-2.0
#include "allowance.h"

#include <linux/moduleparam.h>

/* What a CPU may save up, so that a burst of deep stacks is not cut short. */
#define MAX_CREDIT_NS (20 * NSEC_PER_MSEC)

/* The most that each step takes on any real CPU, with every cache missed. */
#define LOOKUP_NS 300
#define FRAME_NS 300
#define BYTE_NS 1

static unsigned int cpu_percent = 3;
module_param(cpu_percent, uint, 0644);
MODULE_PARM_DESC(cpu_percent, "Share of each CPU beyond which samples carry the address only");

static DEFINE_PER_CPU(u64, credited_at);
static DEFINE_PER_CPU(s64, credit_ns);

bool guestcc_allowance_check(u64 now)
{
	u64 elapsed = min_t(u64, now - __this_cpu_read(credited_at), NSEC_PER_SEC);
	s64 credit = __this_cpu_read(credit_ns) + elapsed * min(READ_ONCE(cpu_percent), 100U) / 100;

	credit = clamp_t(s64, credit, -MAX_CREDIT_NS, MAX_CREDIT_NS);
	__this_cpu_write(credited_at, now);
	__this_cpu_write(credit_ns, credit);
	return credit > 0;
}

/* Time that the work cannot explain is no guest's doing: an SMI, or a hypervisor below this host. */
void guestcc_allowance_charge(u64 began, u32 lookups, u32 frames, u32 bytes)
{
	u64 most = lookups * LOOKUP_NS + frames * FRAME_NS + bytes * BYTE_NS;

	__this_cpu_sub(credit_ns, min(ktime_get_mono_fast_ns() - began, most));
}
