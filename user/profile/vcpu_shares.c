// SPDX-License-Identifier: GPL-2.0
#include "profile/vcpu_shares.h"

#include "base/scoped.h"

static struct vcpu_shares *entry_for(GArray *all, struct intern *ids, uint32_t vm, int32_t vcpu)
{
	uint32_t key[2] = { vm, vcpu + 1U };
	uint32_t index = intern_add(ids, key, sizeof(key)) - 1;

	if (index == all->len)
		g_array_append_vals(all, &(struct vcpu_shares){ vm, vcpu }, 1);
	return &g_array_index(all, struct vcpu_shares, index);
}

/* Scales the first shares, which hold weights, so that they add up to @whole. */
static void divide_running(struct vcpu_shares *v, double whole)
{
	double sum = 0;

	for (int i = 0; i <= SHARE_LOST; i++)
		sum += v->share[i];
	for (int i = 0; i <= SHARE_LOST; i++)
		v->share[i] = sum ? whole * v->share[i] / sum : i == SHARE_LOST ? whole : 0;
}

static void add_times(struct vcpu_shares *v, const struct vcpu_time *t, double weight_per_sample)
{
	/* The two clocks are not read at one instant, so the parts can exceed the whole. */
	double whole = MAX((double)t->wall_ns, (double)t->run_ns + t->wait_ns);

	for (int i = 0; i < LOSS_COUNT; i++)
		v->share[SHARE_LOST] += t->lost[i] * weight_per_sample;
	v->wall_ns = t->wall_ns;
	if (!v->wall_ns)
		return;
	divide_running(v, t->run_ns / whole);
	v->share[SHARE_WAITING] = t->wait_ns / whole;
	v->share[SHARE_IDLE] = (whole - t->run_ns - t->wait_ns) / whole;
}

static int by_vcpu(const void *a, const void *b)
{
	const struct vcpu_shares *x = a, *y = b;

	return x->vm != y->vm ? (x->vm > y->vm) - (x->vm < y->vm) : x->vcpu - y->vcpu;
}

GArray *vcpu_shares_of(const struct tally *tally)
{
	GArray *all = g_array_new(false, false, sizeof(struct vcpu_shares));
	double weight_per_sample = tally->samples ? (double)tally->weight / tally->samples : 1;
	SCOPED(intern) ids = {};

	for (const struct row *row = NULL; (row = tally_next(tally, row));)
		if (row->vcpu >= 0)
			entry_for(all, &ids, profile_task(tally->profile, row->task)->vm, row->vcpu)
				->share[row->activity] += row->weight;
	for (uint32_t i = 0; i < tally->vcpu_times->len; i++) {
		const struct vcpu_time *t = &g_array_index(tally->vcpu_times, struct vcpu_time, i);

		if (t->vcpu >= 0)
			add_times(entry_for(all, &ids, t->vm, t->vcpu), t, weight_per_sample);
	}
	for (uint32_t i = 0; i < all->len; i++)
		if (!g_array_index(all, struct vcpu_shares, i).wall_ns)
			divide_running(&g_array_index(all, struct vcpu_shares, i), 1);
	g_array_sort(all, by_vcpu);
	return all;
}

const char *vcpu_share_name(unsigned int share)
{
	static const char *const names[SHARE_COUNT] = {
		[ACTIVITY_GUEST_USER] = "user", [ACTIVITY_GUEST_KERNEL] = "kernel",
		[ACTIVITY_EXIT] = "exits",	[ACTIVITY_HALT_POLL] = "polling",
		[ACTIVITY_VMM] = "VMM",		[ACTIVITY_HOST] = "host",
		[SHARE_LOST] = "lost",		[SHARE_WAITING] = "waiting",
		[SHARE_IDLE] = "idle",
	};

	return names[share];
}
