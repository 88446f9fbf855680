// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/mman.h>

#include "cli/options.h"
#include "collect/collect.h"
#include "collect/usage.h"
#include "collect/vm.h"
#include "profile/label.h"

#define WATCH_US 500000 /* long enough for the kernel's ticks to measure CPU use */
#define LEARN_NS 1500000000
#define LEARN_HZ 97

struct entry {
	struct vmm vmm;
	double cpu_seconds;
	char release[sizeof(((struct kernel *)NULL)->release)];
};

struct lister {
	struct collect_client client;
	struct entry *entries; /* shared with the collector's worker, which fills in @release */
	unsigned int count;
};

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	return 0;
}

static void learnt(struct collect_client *client, struct collected_vm *vm)
{
	struct lister *l = (struct lister *)client;

	for (unsigned int i = 0; i < l->count; i++)
		if (l->entries[i].vmm.pid == vm->vmm.pid)
			g_strlcpy(l->entries[i].release,
				  *vm->kernel->release ? vm->kernel->release : "Linux",
				  sizeof(l->entries[i].release));
}

static int progress(struct collect_client *client, const struct collect_totals *totals,
		    struct error *err)
{
	struct lister *l = (struct lister *)client;

	for (unsigned int i = 0; i < l->count; i++)
		if (!*l->entries[i].release)
			return 0;
	return 1;
}

/* A guest's kernel is found from its vCPUs' registers, which takes a moment of sampling. */
static int learn_kernels(struct lister *l, struct error *err)
{
	struct collect_options options = { COLLECT_DEFAULTS, .all = true, .kernel_only = true,
					   .call_graph = CALL_GRAPH_FP, .duration_ns = LEARN_NS };

	options.hz = LEARN_HZ;
	return collect(&options, &l->client, err);
}

static void print_entries(const struct entry *entries, const GArray *vmms, double seconds)
{
	int name_width = 4, program_width = 3;

	for (unsigned int i = 0; i < vmms->len; i++) {
		name_width = MAX(name_width, (int)strlen(g_array_index(vmms, struct vmm, i).name));
		program_width =
			MAX(program_width, (int)strlen(g_array_index(vmms, struct vmm, i).program));
	}
	printf("    PID  %-*s  %-*s  VCPUS    CPU  KERNEL\n", name_width, "NAME", program_width,
	       "VMM");
	for (unsigned int i = 0; i < vmms->len; i++) {
		const struct vmm *vmm = &g_array_index(vmms, struct vmm, i);
		g_autofree char *raw = g_strndup(entries[i].release, sizeof(entries[i].release));
		g_autofree char *name = label_printable(vmm->name), *release = label_printable(raw);
		g_autofree char *program = label_printable(vmm->program);

		printf("%7d  %-*s  %-*s  %5u  %4.0f%%  %s\n", vmm->pid, name_width, name,
		       program_width, program, vmm->vcpus,
		       100 * MAX(entries[i].cpu_seconds, 0) / seconds, *release ? release : "-");
	}
}

/* Returns how long it watched. This comes before any sampling, which would add to the figure. */
static double measure_cpu(struct entry *entries, const GArray *vmms)
{
	int64_t began = g_get_monotonic_time();

	for (unsigned int i = 0; i < vmms->len; i++) {
		entries[i].vmm = g_array_index(vmms, struct vmm, i);
		entries[i].cpu_seconds = -process_cpu_seconds(entries[i].vmm.pid);
	}
	g_usleep(WATCH_US);
	for (unsigned int i = 0; i < vmms->len; i++)
		entries[i].cpu_seconds += process_cpu_seconds(entries[i].vmm.pid);
	return (g_get_monotonic_time() - began) / 1e6;
}

static int list_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct lister l = {
		{ .start = start, .learnt = learnt, .progress = progress, .sink = &(struct sink){} }
	};
	g_autoptr(GArray) vmms = NULL;
	bool quick = false;
	const struct opt opts[] = {
		OPT_FLAG('q', "names", &quick, "only the names, at once"),
		{},
	};
	double seconds;

	options_parse_all(cmd, opts, argc, argv);
	vmms = vmm_find_all();
	for (unsigned int i = 0; quick && i < vmms->len; i++) {
		g_autofree char *name = label_printable(g_array_index(vmms, struct vmm, i).name);

		puts(name);
	}
	if (!quick && !vmms->len)
		notice(&stderr_notices,
		       geteuid() ? "none of your processes runs a KVM guest; root sees all" :
				   "no process runs a KVM guest");
	if (quick || !vmms->len)
		return 0;
	l.count = vmms->len;
	l.entries = mmap(NULL, l.count * sizeof(*l.entries), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (l.entries == MAP_FAILED)
		return fail_errno(err, "cannot list the VMs");
	seconds = measure_cpu(l.entries, vmms);
	if (learn_kernels(&l, err))
		notice(&stderr_notices, "kernels may be missing: %s", err->text);
	print_entries(l.entries, vmms, seconds);
	munmap(l.entries, l.count * sizeof(*l.entries));
	return 0;
}

COMMAND(list, .summary = "list the running VMs", .usage = "[-q]", .examples = "guestcc list\n",
	.run = list_run);
