/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A module for a guest, built under two names to the same size. It spins for a while in its __init
 * code, and with interrupts off for as many milliseconds as are written to its parameter "spin".
 */
#include <linux/module.h>
#include <linux/sched/clock.h>

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define OWN(name) JOIN(NAME, name)

static noinline void OWN(_leaf)(void)
{
	for (int i = 0; i < 100000; i++)
		barrier();
}

static noinline void OWN(_spin)(unsigned int ms)
{
	for (u64 end = local_clock() + (u64)ms * NSEC_PER_MSEC; local_clock() < end;)
		OWN(_leaf)();
}

static noinline int OWN(_with_irqs_off)(const char *text, const struct kernel_param *param)
{
	unsigned int ms;
	int ret = kstrtouint(text, 10, &ms);

	local_irq_disable();
	OWN(_spin)(ret ? 0 : ms);
	local_irq_enable();
	return ret;
}

static const struct kernel_param_ops spin_ops = { .set = OWN(_with_irqs_off) };
module_param_cb(spin, &spin_ops, NULL, 0200);

static noinline void __init OWN(_setup)(void)
{
	for (u64 end = local_clock() + 500 * NSEC_PER_MSEC; local_clock() < end;)
		OWN(_leaf)();
}

static int __init spinner_init(void)
{
	OWN(_setup)();
	return 0;
}

static void __exit spinner_exit(void)
{
}

module_init(spinner_init);
module_exit(spinner_exit);
MODULE_DESCRIPTION("Spins in a known place");
MODULE_LICENSE("GPL");
