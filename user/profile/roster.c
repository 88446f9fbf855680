// SPDX-License-Identifier: GPL-2.0
#include "profile/roster.h"

#include "profile/label.h"

static bool enrol(struct roster *roster, uint32_t vm)
{
	if (roster->names->pdata[vm])
		return false;
	roster->names->pdata[vm] = label_vm(roster->profile, vm);
	return true;
}

/* Appends the pid or the serial number to each name that is there twice. */
static void tell_apart(struct roster *roster, bool by_serial)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	char **names = (char **)roster->names->pdata;

	for (uint32_t id = 0; id < roster->names->len; id++)
		if (names[id])
			g_hash_table_insert(
				counts, g_strdup(names[id]),
				GUINT_TO_POINTER(g_hash_table_contains(counts, names[id])));
	for (uint32_t id = 1; id < roster->names->len; id++) {
		const struct vm *vm = profile_vm(roster->profile, id);
		char *old = names[id];

		if (!old || !g_hash_table_lookup(counts, old) || (!by_serial && !vm->name))
			continue;
		names[id] = g_strdup_printf(by_serial ? "%s.%u" : "%s-%u", old,
					    by_serial ? vm->serial : vm->pid);
		g_free(old);
	}
}

void roster_build(struct roster *roster, const struct tally *tally)
{
	unsigned int sampled = 0;

	roster->profile = tally->profile;
	roster->names = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_set_size(roster->names, tally->profile->vms.last + 1);
	enrol(roster, 0);
	for (const struct row *row = NULL; (row = tally_next(tally, row));)
		sampled += enrol(roster, profile_task(tally->profile, row->task)->vm);
	for (uint32_t i = 0; i < tally->vcpu_times->len; i++)
		enrol(roster, g_array_index(tally->vcpu_times, struct vcpu_time, i).vm);
	roster->several = sampled > 1;
	tell_apart(roster, false);
	tell_apart(roster, true);
}

void roster_release(struct roster *roster)
{
	g_clear_pointer(&roster->names, g_ptr_array_unref);
}

char *roster_process(const struct roster *roster, uint32_t id)
{
	const struct task *task = profile_task(roster->profile, id);

	return task->comm ? label_printable(profile_string(roster->profile, task->comm)) :
			    g_strdup(roster_vm(roster, task->vm));
}
