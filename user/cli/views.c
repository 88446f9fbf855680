// SPDX-License-Identifier: GPL-2.0
#include "cli/views.h"

const struct view views[VIEW_COUNT + 1] = {
	{ "function", NULL, 0, 'f' },
	{ "process", "Process", GROUP_PROCESS, 'p' },
	{ "vcpu", "vCPU", GROUP_VCPU, 'c' },
	{ "vm", "VM", GROUP_VM, 'v' },
	{},
};

int opt_set_view(const struct opt *opt, const char *arg, struct error *err)
{
	for (const struct view *view = views; view->name; view++) {
		if (!g_ascii_strcasecmp(view->name, arg)) {
			*(const struct view **)opt->into = view;
			return 0;
		}
	}
	return fail(err, EINVAL, "'%s' is not function, process, vcpu or vm", arg);
}

void say_notes(const struct tally *tally)
{
	for (unsigned int i = 0; i < tally->notes->len; i++)
		notice(&stderr_notices, "%s", (char *)tally->notes->pdata[i]);
}

void choose_event(struct tally *tally)
{
	unsigned int events = tally_choose_main(tally);

	say_notes(tally);
	if (events > 1)
		notice(&stderr_notices,
		       "this takes %s, the commonest of %u events; --event picks another",
		       profile_string(tally->profile, tally_event(tally)->name), events);
}
