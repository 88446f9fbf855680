// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "base/scoped.h"
#include "export/report.h"
#include "profile/label.h"
#include "profile/vcpu_shares.h"

#define IDLE_FROM 0.95
#define NOTABLE_FROM 0.10

void report_headline(FILE *out, const struct tally *tally)
{
	const struct event *event = tally_event(tally);
	g_autofree char *name = label_printable(profile_string(tally->profile, event->name));
	uint64_t span = tally->samples ? tally->last_time - tally->first_time : 0;

	for (uint32_t i = 0; i < tally->vcpu_times->len; i++)
		span = MAX(span, g_array_index(tally->vcpu_times, struct vcpu_time, i).wall_ns);
	fprintf(out, "%" PRIu64 " %s", tally->weight, label_unit(event->unit));
	if (*name && event->unit == UNIT_SAMPLES)
		fprintf(out, " of %s", name);
	if (span)
		fprintf(out, " in %.*f s", span < 100000000 ? 6 : 2, span / 1e9);
}

/* What an operator should not have to work out from the table. @vcpus are one VM's. */
static void print_findings(FILE *out, const char *vm, const struct vcpu_shares *vcpus,
			   unsigned int count)
{
	static const char *const findings[SHARE_COUNT] = {
		[ACTIVITY_EXIT] = "the host handles its exits",
		[ACTIVITY_HALT_POLL] =
			"the host polls for it to wake from short halts (halt_poll_ns)",
		[ACTIVITY_VMM] = "the VMM works for it, as when emulating a device",
		[SHARE_LOST] = "its samples are lost; a lower -F loses fewer",
		[SHARE_WAITING] = "it waits for a host CPU: the host is overcommitted",
	};
	const struct vcpu_shares *worst[SHARE_COUNT];
	bool idle = true;

	for (unsigned int i = 0; i < count; i++) {
		idle &= vcpus[i].share[SHARE_IDLE] >= IDLE_FROM;
		for (int s = 0; s < SHARE_COUNT; s++)
			if (!i || vcpus[i].share[s] > worst[s]->share[s])
				worst[s] = &vcpus[i];
	}
	if (idle)
		fprintf(out, "%s is idle.\n", vm);
	for (int s = 0; count && s < SHARE_COUNT; s++)
		if (findings[s] && worst[s]->share[s] >= NOTABLE_FROM)
			fprintf(out, "%s, vCPU %d: for %.0f%% of the time %s.\n", vm,
				worst[s]->vcpu, 100 * worst[s]->share[s], findings[s]);
}

static void print_table(FILE *out, const struct roster *roster, const struct vcpu_shares *vcpus,
			unsigned int count)
{
	bool shown[SHARE_COUNT] = { true, true };
	int width = 2;

	for (unsigned int i = 0; i < count; i++) {
		width = MAX(width, MIN(40, (int)strlen(roster_vm(roster, vcpus[i].vm))));
		for (int s = 0; s < SHARE_COUNT; s++)
			shown[s] |=
				vcpus[i].share[s] > 0 || (vcpus[i].wall_ns && s != ACTIVITY_HOST);
	}
	fprintf(out, "%-*s  vCPU", width, "VM");
	for (int s = 0; s < SHARE_COUNT; s++)
		if (shown[s])
			fprintf(out, " %7s", vcpu_share_name(s));
	for (unsigned int i = 0; i < count; i++) {
		fprintf(out, "\n%-*s  %4d", width, roster_vm(roster, vcpus[i].vm), vcpus[i].vcpu);
		for (int s = 0; s < SHARE_COUNT; s++)
			if (shown[s])
				fprintf(out, " %6.1f%%", 100 * vcpus[i].share[s]);
	}
	fputc('\n', out);
}

void report_vcpus(FILE *out, const struct tally *tally)
{
	g_autoptr(GArray) all = vcpu_shares_of(tally);
	const struct vcpu_shares *vcpus = (const struct vcpu_shares *)all->data;
	SCOPED(roster) roster = {};

	if (!all->len)
		return;
	roster_build(&roster, tally);
	fputc('\n', out);
	print_table(out, &roster, vcpus, all->len);
	for (unsigned int first = 0, end = 0; first < all->len; first = end) {
		while (end < all->len && vcpus[end].vm == vcpus[first].vm)
			end++;
		print_findings(out, roster_vm(&roster, vcpus[first].vm), vcpus + first,
			       end - first);
	}
}

/* These say that the stack is as long as it can be, or as was asked for. */
static bool ends_whole(enum guestcc_end end)
{
	return end == GUESTCC_END_UNKNOWN || end == GUESTCC_END_ROOT || end == GUESTCC_END_NULL ||
	       end == GUESTCC_END_USER_BOUNDARY || end == GUESTCC_END_NOT_ASKED;
}

void report_short_stacks(FILE *out, const struct tally *tally)
{
	uint64_t all = 0, cut = 0, most = 0;
	enum guestcc_end reason = 0;

	for (int end = 0; end < GUESTCC_END_COUNT; end++) {
		all += tally->ends[end];
		if (ends_whole(end))
			continue;
		cut += tally->ends[end];
		if (tally->ends[end] > most)
			most = tally->ends[reason = end];
	}
	if (cut && cut >= NOTABLE_FROM * all)
		fprintf(out,
			"\n%.0f%% of the stacks end early, most with \"%s\", so callers' totals are low.\n",
			percent(cut, all), label_end(reason));
}

static void print_stat(FILE *out, const char *prefix, const char *name, uint64_t value)
{
	fprintf(out, "%s%s: %" PRIu64 "\n", prefix, name, value);
}

static void print_sample_stats(FILE *out, const struct tally *tally)
{
	uint64_t by_activity[ACTIVITY_COUNT] = {}, by_unit[UNIT_COUNT] = {}, samples = 0;

	for (uint32_t i = 0; i < tally->rows->len; i++) {
		const struct row *row = tally_row(tally, i);

		samples += row->samples;
		by_activity[row->activity] += row->samples;
		by_unit[profile_event(tally->profile, row->event)->unit] += row->weight;
	}
	print_stat(out, "", "samples", samples);
	for (int unit = UNIT_SAMPLES + 1; unit < UNIT_COUNT; unit++)
		if (by_unit[unit])
			print_stat(out, "", label_unit(unit), by_unit[unit]);
	for (int i = 0; i < ACTIVITY_COUNT; i++) {
		if (i == ACTIVITY_EXIT)
			print_stat(out, "", "host", samples);
		print_stat(out, "", label_activity(i), by_activity[i]);
		samples -= by_activity[i];
	}
}

void report_stats(FILE *out, const struct tally *tally)
{
	struct vcpu_time sum = {};

	for (uint32_t i = 0; i < tally->vcpu_times->len; i++) {
		const struct vcpu_time *t = &g_array_index(tally->vcpu_times, struct vcpu_time, i);

		sum.wall_ns += t->wall_ns;
		sum.run_ns += t->run_ns;
		sum.wait_ns += t->wait_ns;
		for (int loss = 0; loss < LOSS_COUNT; loss++)
			sum.lost[loss] += t->lost[loss];
	}
	print_sample_stats(out, tally);
	print_stat(out, "", "lost", sum.lost[LOSS_RING_FULL] + sum.lost[LOSS_NO_TICK]);
	print_stat(out, "lost-", "ring-full", sum.lost[LOSS_RING_FULL]);
	print_stat(out, "lost-", "no-tick", sum.lost[LOSS_NO_TICK]);
	print_stat(out, "", "period-ns", tally_event(tally)->period_ns);
	print_stat(out, "vcpu-", "wall-ns", sum.wall_ns);
	print_stat(out, "vcpu-", "run-ns", sum.run_ns);
	print_stat(out, "vcpu-", "wait-ns", sum.wait_ns);
	for (int end = 0; end < GUESTCC_END_COUNT; end++)
		print_stat(out, "end-", label_end(end), tally->ends[end]);
}
