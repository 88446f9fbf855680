// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the PMU that no x86 emulator has. Writing N to the parameter "send" makes N real
 * NMIs on CPU 1, in each of which the counters of the thread that runs there overflow.
 */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define TARGET 1

static unsigned int overflows;
module_param(overflows, uint, 0644);

static atomic_t expected;

/* Linux 6.1 has an array here, with the context for software events last. */
static struct perf_event_context *software_context(void)
{
	struct perf_event_context **contexts = (void *)&current->perf_event_ctxp;

	return contexts[sizeof(current->perf_event_ctxp) / sizeof(*contexts) - 1];
}

/* The test leaves the counters alone while it sends, so no lock is needed. */
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct perf_event_context *context = software_context();
	struct perf_event *event;

	if (smp_processor_id() != TARGET || !atomic_xchg(&expected, 0))
		return NMI_DONE;
	if (!context)
		return NMI_HANDLED;
	list_for_each_entry(event, &context->event_list, event_entry) {
		event->overflow_handler(event, NULL, regs);
		overflows++;
	}
	return NMI_HANDLED;
}

static int send(const char *text, const struct kernel_param *param)
{
	unsigned int count;
	int ret = kstrtouint(text, 10, &count);

	for (; !ret && count; count--) {
		atomic_set(&expected, 1);
		apic->send_IPI(TARGET, NMI_VECTOR);
		do
			usleep_range(2000, 4000);
		while (atomic_read(&expected));
	}
	return ret;
}

static const struct kernel_param_ops send_ops = { .set = send };
module_param_cb(send, &send_ops, NULL, 0200);

static int __init inject_init(void)
{
	return cpu_online(TARGET) ? register_nmi_handler(NMI_LOCAL, on_nmi, 0, "inject") : -ENODEV;
}

static void __exit inject_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, "inject");
}

module_init(inject_init);
module_exit(inject_exit);
MODULE_DESCRIPTION("Makes perf counters overflow in NMIs");
MODULE_LICENSE("GPL");
