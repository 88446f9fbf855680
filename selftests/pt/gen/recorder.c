// SPDX-License-Identifier: GPL-2.0
#include "recorder.h"

#include <err.h>

#include "base/scoped.h"
#include "perfdata/sideband.h"
#include "pt/setup.h"
#include "symbols/elf_file.h"

#define PT_PMU 8
#define CYC_BIT (1 << 1)
#define MTC_BIT (1 << 9)
#define TSC_BIT (1 << 10)
#define NORETCOMP_BIT (1 << 11)
#define MTC_PERIOD_SHIFT 14
#define SNAPSHOT_OVERLAP 3000

static bool omits(const struct recorder *r, const char *what)
{
	return !g_strcmp0(r->omit, what);
}

static uint64_t id_of(const struct perf_event *event, int cpu)
{
	return g_array_index(event->ids, uint64_t, MAX(cpu, 0));
}

static const struct perf_event *add_event(struct recorder *r, struct perf_event_attr attr,
					  const char *name, GArray *index)
{
	g_autofree uint64_t *ids = g_new(uint64_t, r->cpu_count);

	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	attr.sample_type |= omits(r, "identifier") ? 0 : PERF_SAMPLE_IDENTIFIER;
	attr.sample_type |= r->like && r->like->timeless ? 0 : PERF_SAMPLE_TIME;
	attr.sample_type |= r->per_thread || omits(r, "cpu") ? 0 : PERF_SAMPLE_CPU;
	attr.sample_period = attr.sample_id_all = 1;
	attr.exclude_kernel = attr.exclude_hv = r->user_only;
	for (int cpu = 0; cpu < r->cpu_count; cpu++) {
		struct perf_id id = { ids[cpu] = index->len + 11, NULL, cpu,
				      r->per_thread || omits(r, "cpu") ? -1 : cpu, -1 };

		g_array_append_val(index, id);
	}
	return perf_writer_add_event(&r->writer, &attr, name, ids, r->cpu_count);
}

static uint64_t config_of(const struct tracer *t)
{
	return CONFIG_PASS_THROUGH | CONFIG_BRANCH | (t->cyc ? CYC_BIT : 0) |
	       (t->no_return_compression ? NORETCOMP_BIT : 0) |
	       (t->timeless ? 0 : TSC_BIT | MTC_BIT | MTC_SHIFT << MTC_PERIOD_SHIFT);
}

static void describe_trace(struct recorder *r)
{
	const uint64_t words[1 + SETUP_WORDS] = {
		PERF_AUXTRACE_INTEL_PT,
		PT_PMU,
		r->clock.shift,
		r->clock.mult,
		r->clock.zero,
		true,
		TSC_BIT,
		NORETCOMP_BIT,
		r->per_thread ? 0 : SETUP_SWITCH_CPU_WIDE,
		r->snapshot,
		!r->per_thread,
		MTC_BIT,
		15 << MTC_PERIOD_SHIFT,
		CRYSTAL_RATIO,
		1,
		CYC_BIT,
		BASE_RATIO,
	};

	perf_writer_record(&r->writer, PERF_RECORD_AUXTRACE_INFO, 0, words, sizeof(words), NULL,
			   NULL, NULL);
}

void recorder_open(struct recorder *r, const char *path)
{
	struct perf_event_attr sideband = { PERF_TYPE_SOFTWARE,
					    .config = r->like && !r->has_samples ?
							      PERF_COUNT_SW_DUMMY :
							      PERF_COUNT_SW_CPU_CLOCK,
					    .context_switch = !r->per_thread, .mmap = 1,
					    .comm = 1 };
	g_autoptr(GArray) index = g_array_new(false, false, sizeof(struct perf_id));

	r->path = g_strdup(path);
	r->file = fopen(path, "w");
	if (!r->file)
		err(1, "%s", path);
	/* 2.4 GHz, and each machine has booted at a time of its own. */
	r->clock = (struct perf_clock){ 31, 894784853, r->like ? -1000000000 : 5000000000,
					.has_zero = 1 };
	r->tails = g_new(GByteArray *, r->cpu_count);
	for (int cpu = 0; cpu < r->cpu_count; cpu++)
		r->tails[cpu] = g_byte_array_new();
	if (r->like)
		add_event(r, (struct perf_event_attr){ PT_PMU, .config = config_of(r->like) },
			  "intel_pt//", index);
	r->event = add_event(r, sideband, r->is_sideband ? SIDEBAND_EVENT : NULL, index);
	perf_writer_start(&r->writer, r->file);
	perf_writer_string_feature(&r->writer, PERF_FEATURE_ARCH, "x86_64");
	perf_writer_feature(&r->writer, PERF_FEATURE_NRCPUS,
			    (uint32_t[]){ r->cpu_count, r->cpu_count }, 8);
	if (!r->is_sideband && !omits(r, "clock"))
		perf_writer_record(&r->writer, PERF_RECORD_TIME_CONV, 0, &r->clock,
				   sizeof(r->clock), NULL, NULL, NULL);
	if (!omits(r, "identifier"))
		perf_writer_id_index(&r->writer, (void *)index->data, index->len);
	if (r->like)
		describe_trace(r);
}

void recorder_close(struct recorder *r)
{
	struct error error;

	if (perf_writer_finish(&r->writer, r->path, &error))
		errx(1, "%s", error.text);
	fclose(r->file);
}

static struct perf_stamp stamp(const struct recorder *r, struct moment_on_cpu at)
{
	uint64_t tsc = r->guest && !r->is_sideband ? guest_tsc(r->guest, at.tsc) : at.tsc;

	return (struct perf_stamp){ !at.tsc	   ? 0 :
				    r->is_sideband ? tsc :
						     perf_clock_ns(&r->clock, tsc),
				    id_of(r->event, at.cpu), at.pid, at.tid, at.cpu };
}

void recorder_put(struct recorder *r, struct moment_on_cpu at, uint32_t type, uint16_t misc,
		  const void *body, size_t len, const char *text)
{
	struct perf_stamp when = stamp(r, at);

	perf_writer_record(&r->writer, type, misc, body, len, text,
			   type < PERF_RECORD_USER_FIRST ? r->event : NULL, &when);
}

void recorder_kernel(struct recorder *r, uint64_t start, uint64_t len, const char *name)
{
	const uint64_t body[] = { UINT32_MAX, start, len, strstr(name, "]_text") ? start : 0 };

	if (!omits(r, "kernel"))
		recorder_put(r, (struct moment_on_cpu){}, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
			     body, sizeof(body), name);
}

void recorder_comm(struct recorder *r, struct moment_on_cpu at, const char *comm)
{
	recorder_put(r, at, PERF_RECORD_COMM, 0, (int32_t[]){ at.pid, at.tid }, 8, comm);
}

static void list_build_id(struct recorder *r, const char *path)
{
	struct perf_build_id entry = { (char *)path, .machine_pid = -1,
				       .cpumode = PERF_RECORD_MISC_USER };
	SCOPED(elf_file) file = {};
	struct error error;

	if (memmem(r->writer.build_ids->data, r->writer.build_ids->len, path, strlen(path) + 1) ||
	    elf_file_open(&file, path, &error))
		return;
	entry.id = file.build_id;
	if (entry.id.len && !omits(r, "build-ids"))
		perf_writer_build_id(&r->writer, &entry);
}

void recorder_mappings(struct recorder *r, struct moment_on_cpu at, const struct execution *run)
{
	struct perf_stamp when = stamp(r, at);

	for (unsigned int i = 0; i < run->mappings->len; i++) {
		const struct mapping *m = &g_array_index(run->mappings, struct mapping, i);

		perf_writer_mmap(&r->writer, PERF_RECORD_MISC_USER, m->start, m->end - m->start,
				 m->offset, m->path, r->event, &when);
		list_build_id(r, m->path);
	}
}

void recorder_switch(struct recorder *r, struct moment_on_cpu at, bool out, int other_pid,
		     int other_tid)
{
	if (!r->per_thread && !r->is_sideband && !omits(r, "switches"))
		recorder_put(r, at, PERF_RECORD_SWITCH_CPU_WIDE,
			     out ? PERF_RECORD_MISC_SWITCH_OUT : 0,
			     (int32_t[]){ other_pid, other_tid }, 8, NULL);
}

void recorder_sample(struct recorder *r, struct moment_on_cpu at, uint16_t cpumode, uint64_t ip)
{
	struct perf_stamp when = stamp(r, at);

	perf_writer_sample(&r->writer, cpumode, r->event, &when, ip, 1, NULL, 0);
}

void recorder_trace(struct recorder *r, struct tracer *t, int idx, int tid)
{
	static const uint8_t padding[8];
	GByteArray *bytes = r->tails[idx];
	struct perf_auxtrace header = {
		.reference = t->tsc + 1, idx, tid, r->per_thread ? -1 : idx
	};

	tracer_flush(t);
	g_byte_array_append(bytes, t->bytes, t->len);
	tracer_rewind(t);
	header.size = bytes->len + -bytes->len % 8;
	perf_writer_auxtrace(&r->writer, &header);
	perf_writer_bytes(&r->writer, bytes->data, bytes->len);
	perf_writer_bytes(&r->writer, padding, header.size - bytes->len);
	g_byte_array_remove_range(
		bytes, 0, bytes->len - (r->snapshot ? MIN(bytes->len, SNAPSHOT_OVERLAP) : 0));
}
