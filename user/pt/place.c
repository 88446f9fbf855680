// SPDX-License-Identifier: GPL-2.0
#include "pt/place.h"

#include "perfdata/timeline.h"

static unsigned int place_hash(const void *place)
{
	return hash_bytes(place, sizeof(struct place));
}

static int place_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct place));
}

void places_init(struct places *places, struct perf_images *images)
{
	*places = (struct places){ images,
				   g_hash_table_new_full(place_hash, place_equal, g_free, NULL) };
}

void places_release(struct places *places)
{
	g_clear_pointer(&places->known, g_hash_table_unref);
}

const struct place *places_intern(struct places *places, const struct place *place)
{
	struct place *known;

	g_mutex_lock(&places->lock);
	known = g_hash_table_lookup(places->known, place);
	if (!known)
		g_hash_table_add(places->known, known = g_memdup2(place, sizeof(*place)));
	g_mutex_unlock(&places->lock);
	return known;
}

uint64_t places_time(const struct trace_setup *setup, uint64_t tsc)
{
	uint64_t time;

	if (setup->timeless)
		return UINT64_MAX;
	/* Both conversions round down. */
	time = perf_clock_ns(&setup->clock, tsc);
	for (int i = 0; i < 2 && perf_clock_tsc(&setup->clock, time + 1) <= tsc; i++)
		time++;
	return time;
}

struct perf_thread places_thread(const struct places *places, const struct trace_queue *queue,
				 unsigned int switches, uint64_t time, uint64_t *until)
{
	const struct perf_machine *host = places->images->machines->host;
	struct perf_switch last = { .pid = -1, .tid = queue->tid };

	if (switches)
		last = g_array_index(perf_machine_switches(host, queue->cpu), struct perf_switch,
				     switches - 1);
	return perf_machine_thread(host, last.pid, last.tid, time, until);
}

const struct place *places_host(struct places *places, const struct trace_queue *queue,
				unsigned int switches, uint64_t time, uint64_t *until)
{
	struct perf_machine *host = places->images->machines->host;
	struct perf_thread thread = places_thread(places, queue, switches, time, until);

	return places_intern(places, &(struct place){ host, host, thread, host->kernel_start,
						      queue->cpu, thread.tid, -1 });
}

static struct perf_thread guest_thread(const struct perf_machine *guest, int32_t vcpu, uint64_t cr3,
				       uint64_t time, uint64_t *until)
{
	const struct perf_switch *last =
		timeline_at(perf_machine_switches(guest, vcpu), time, until);
	int32_t pid = last ? last->pid : perf_machine_cr3_pid(guest, cr3, time, until);

	return perf_machine_thread(guest, pid, last ? last->tid : pid, time, until);
}

struct place places_enter_guest(struct places *places, const struct place *host, uint64_t cr3,
				uint64_t time, uint64_t *until)
{
	struct perf_machine *guest = perf_images_guest(places->images, MAX(host->thread.pid, 0));
	struct place place = *host;

	place.machine = place.owner = guest;
	place.kernel_start = guest->kernel_start;
	place.vcpu = perf_machine_vcpu(guest, &host->thread);
	place.is_guest_thread = guest->has_sideband;
	if (guest->has_sideband) {
		place.thread = guest_thread(guest, place.vcpu, cr3, time, until);
	} else if (places->images->names->options->guest_code) {
		place.owner = host->machine;
		place.thread.comm = guest->code_comm;
	} else {
		place.thread = (struct perf_thread){ host->thread.pid, host->thread.tid };
	}
	return place;
}
