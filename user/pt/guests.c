// SPDX-License-Identifier: GPL-2.0
#include "pt/session.h"

#include "base/scoped.h"
#include "perfdata/timeline.h"
#include "pt/vcpus.h"
#include "pt/visits.h"

static int32_t pid_at(const struct perf_session *s, const struct trace_queue *queue, uint64_t tsc)
{
	return visits_thread(&s->places, queue, places_time(&s->trace.setup, tsc)).pid;
}

/* The right clock is the one by which its own VM was running. */
const struct tsc_map *guests_guess_clock(void *session, const struct trace_queue *queue,
					 uint64_t guest_tsc)
{
	const struct perf_session *s = session;

	for (unsigned int i = 0; s->guests && i < s->guests->len; i++) {
		const struct guest_data *guest = s->guests->pdata[i];

		if (tsc_map_is_known(&guest->tsc) &&
		    pid_at(s, queue, tsc_map_to_host(&guest->tsc, guest_tsc) & TSC_MASK) ==
			    guest->pid)
			return &guest->tsc;
	}
	return NULL;
}

static uint64_t span_of(const struct tsc_map *map)
{
	return timeline_time(map->pairs, map->pairs->len - 1) - timeline_time(map->pairs, 0);
}

/* Of the VM's VMCSs, the one that was seen for longest tells the scale best. */
static const struct tsc_map *find_clock(const struct perf_session *s, int32_t pid)
{
	const struct tsc_map *best = NULL;

	for (unsigned int q = 0; s->has_trace && q < s->trace.queues->len; q++) {
		const struct trace_queue *queue = trace_queue(&s->trace, q);

		for (unsigned int i = 0; i < queue->syncs->len; i++) {
			const struct trace_sync *sync = trace_sync(queue, i);
			const struct tsc_map *map =
				g_hash_table_lookup(s->trace.guest_clocks, &sync->vmcs);

			if (sync->in_guest && map && (!best || span_of(map) > span_of(best)) &&
			    pid_at(s, queue, sync->tsc) == pid)
				best = map;
		}
	}
	return best;
}

static int attach_clock(struct perf_session *s, struct guest_data *guest, struct error *err)
{
	const struct tsc_map *found;

	if (!s->file.clock.mult)
		return fail(
			err, ENODATA,
			"%s does not say how its times relate to the TSC; record it without -k, on a host whose TSC is stable",
			s->file.name);
	if (guest->is_sideband)
		return 0;
	if (!guest->file.clock.mult && (!tsc_map_is_known(&guest->tsc) || guest->tsc.scale == 1))
		return fail(
			err, ENODATA,
			"%s does not say how its times relate to the TSC; record it without -k in a guest booted with no-kvmclock, or give an OFFSET and SCALE in its nanoseconds",
			guest->path);
	if (tsc_map_is_known(&guest->tsc))
		return 0;
	found = find_clock(s, guest->pid);
	if (!found)
		return fail(
			err, ENODATA,
			"%s has no Intel PT timing from inside VM %d, so give its TSC offset: --guest-data=%s,%d,OFFSET (see /sys/kernel/debug/kvm/%d-*/vcpu0/tsc-offset)",
			s->file.name, guest->pid, guest->path, guest->pid, guest->pid);
	guest->tsc.pairs = g_array_ref(found->pairs);
	return 0;
}

/* What reading a guest's records has shown. */
struct survey {
	GPtrArray *times; /* as vcpus_identify() takes them */
	uint64_t first, last;
	bool lacks_vcpus;
};

static void times_free(void *times)
{
	if (times)
		g_array_unref(times);
}

static void survey_release(struct survey *survey)
{
	g_ptr_array_unref(survey->times);
}

static void survey_add(struct survey *survey, const struct perf_session *s,
		       const struct perf_record *record)
{
	uint64_t time = record->at.time;
	GArray **times;

	if (!time)
		return;
	survey->first = survey->first ?: time;
	survey->last = MAX(survey->last, time);
	survey->lacks_vcpus |= record->vcpu < 0;
	if (record->vcpu < 0)
		return;
	if ((unsigned int)record->vcpu >= survey->times->len)
		g_ptr_array_set_size(survey->times, record->vcpu + 1);
	times = (GArray **)&survey->times->pdata[record->vcpu];
	if (time >= s->first_time && time <= s->last_time &&
	    (!*times || (*times)->len < VCPU_VOTES_MAX))
		timeline_add(times, &time, sizeof(time));
}

static void read_guest_sideband(struct perf_session *s, struct guest_data *guest,
				struct survey *survey)
{
	SCOPED(perf_reader) reader = {};
	struct perf_record record;
	struct error later; /* the second reading reports damage, after all that came before it */

	perf_reader_init(&reader, &guest->file);
	while (perf_reader_next(&reader, &record, &later) > 0) {
		if (record.raw.type >= PERF_RECORD_USER_FIRST)
			continue;
		guest_data_convert(guest, &s->file.clock, &record);
		perf_machines_apply(&s->machines, &record);
		survey_add(survey, s, &record);
	}
	guest->vcpu_count = MAX(guest->vcpu_count, (int32_t)MAX(survey->times->len, 1));
}

static void explain_gaps(const struct perf_session *s, const struct guest_data *guest,
			 const struct perf_machine *machine, const struct survey *survey)
{
	if (survey->lacks_vcpus)
		notice(s->notices,
		       "%s does not say on which vCPU each record was made; record it with -a or --sample-cpu",
		       guest->path);
	if (!s->has_trace)
		return;
	if (!machine->cpus->len)
		notice(s->notices,
		       "%s has no context switches, so the guest's user code cannot be followed; record it with -a --switch-events",
		       guest->path);
	if (!machine->anchor)
		notice(s->notices,
		       "%s does not say where the guest's kernel is; record it as root, with --kcore",
		       guest->path);
	if (!g_hash_table_size(machine->build_ids) &&
	    !perf_file_event(&guest->file, 0)->attr.build_id &&
	    !s->images.names->options->guestmount)
		notice(s->notices,
		       "%s lists no build ids of programs, so give --guestmount, or record it with --buildid-all",
		       guest->path);
}

static int attach_guest(struct perf_session *s, struct guest_data *guest, struct error *err)
{
	SCOPED(survey) survey = { g_ptr_array_new_with_free_func(times_free) };
	struct perf_machine *machine = perf_machines_get(&s->machines, guest->pid);
	int ret = attach_clock(s, guest, err);
	unsigned int unplaced;

	if (ret)
		return ret;
	read_guest_sideband(s, guest, &survey);
	if (guest->is_sideband)
		return 0;
	if (survey.first && s->first_time &&
	    (survey.first > s->last_time || survey.last < s->first_time))
		return fail(
			err, ERANGE,
			"on the host's clock %s is from %.3f to %.3f s, but %s is from %.3f to %.3f s; give the right OFFSET, which a trace no longer shows once it has been correlated",
			guest->path, survey.first / 1e9, survey.last / 1e9, s->file.name,
			s->first_time / 1e9, s->last_time / 1e9);
	unplaced = vcpus_identify(s, machine, survey.times);
	if (!g_hash_table_size(machine->vcpus))
		return fail(
			err, ESRCH,
			"%s shows no vCPU thread of process %d; check the pid, and record the host with --switch-events",
			s->file.name, guest->pid);
	if (unplaced)
		notice(s->notices, "%s does not show the threads of %u vCPUs of VM %d",
		       s->file.name, unplaced, guest->pid);
	explain_gaps(s, guest, machine, &survey);
	return 0;
}

int guests_attach(struct perf_session *s, struct error *err)
{
	int ret = 0;

	for (unsigned int i = 0; !ret && s->guests && i < s->guests->len; i++)
		ret = attach_guest(s, s->guests->pdata[i], err);
	return ret;
}
