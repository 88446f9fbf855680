// SPDX-License-Identifier: GPL-2.0
#include "cli/targets.h"

#include <unistd.h>

int opt_set_call_graph(const struct opt *opt, const char *arg, struct error *err)
{
	static const char *const names[] = {
		[CALL_GRAPH_AUTO] = "auto", [CALL_GRAPH_FP] = "fp", [CALL_GRAPH_NONE] = "none"
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		if (!strcmp(arg, names[i])) {
			*(enum call_graph *)opt->into = i;
			return 0;
		}
	}
	return fail(err, EINVAL, "auto, fp or none");
}

static int add_by_name(struct targets *targets, const char *name, struct error *err)
{
	g_autoptr(GArray) vmms = vmm_find_all();
	unsigned int pid = 0;

	for (guint i = 0; i < vmms->len; i++) {
		const struct vmm *vmm = &g_array_index(vmms, struct vmm, i);

		if (strcmp(vmm->name, name) != 0)
			continue;
		if (pid)
			return fail(err, EINVAL,
				    "processes %u and %d are both called %s; choose with -p", pid,
				    vmm->pid, name);
		pid = vmm->pid;
	}
	if (!pid)
		return fail(err, ESRCH, "no VM is called %s; \"guestcc list\" shows their names%s",
			    name, geteuid() ? ", and root sees all" : "");
	targets->pids =
		g_array_append_val(targets->pids ?: g_array_new(false, false, sizeof(pid)), pid);
	return 0;
}

int targets_choose(struct targets *targets, const struct command *cmd, char **command,
		   struct collect_options *options, struct error *err)
{
	int kinds = (targets->pids || targets->names) + targets->all + !!*command, ret = 0;

	if (kinds != 1)
		usage_error(cmd, "%s",
			    kinds ? "give only one of -p or --vm, --all and a command" :
				    "say which VM, with -p PID, --vm NAME or --all");
	for (guint i = 0; !ret && targets->names && i < targets->names->len; i++)
		ret = add_by_name(targets, targets->names->pdata[i], err);
	options->pids = targets->pids;
	options->all = targets->all;
	options->command = *command ? command : NULL;
	return ret;
}

void targets_release(struct targets *targets)
{
	g_clear_pointer(&targets->pids, g_array_unref);
	g_clear_pointer(&targets->names, g_ptr_array_unref);
}
