// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: mklarge PROGRAM SAMPLES STACKS RECORDING [PERF.DATA]
 * Writes the same made-up samples in both formats, on four vCPUs. The stacks are distinct paths of
 * 12 to 32 frames through PROGRAM, whose code must be functions of 32 bytes; some are far hotter
 * than others.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "perfdata/writer.h"
#include "recording/writer.h"
#include "symbols/elf_file.h"

#define FUNCTION_SIZE 32
#define PERIOD_NS 250000
#define VCPUS 4
#define BURST 400 /* samples that a collector takes from one CPU's ring at a time */
#define DEPTH_MAX 32
#define PID 300

static struct profile profile;
static struct elf_file program;
static struct error error;

struct path {
	uint32_t functions[DEPTH_MAX], depth;
	uint32_t stack; /* once a sample has had it, as in a collector */
};

static uint64_t address_in(uint32_t function, unsigned int offset)
{
	return program.header.e_entry + (uint64_t)function * FUNCTION_SIZE + offset;
}

/* Each path leaves an earlier one somewhere in its last eight frames, as a program's do. */
static struct path *make_paths(unsigned int count, unsigned int functions)
{
	struct path *paths = g_new0(struct path, count);

	for (unsigned int i = 0; i < count; i++) {
		struct path *path = &paths[i];
		unsigned int depth = 12 + lrand48() % (DEPTH_MAX - 11);

		if (i)
			*path = paths[lrand48() % i];
		path->depth = MIN(path->depth, depth - 1 - lrand48() % 8);
		while (path->depth < depth)
			path->functions[path->depth++] = lrand48() % functions;
	}
	return paths;
}

static uint32_t intern_path(const struct path *path, uint32_t object)
{
	uint32_t stack = 0;

	for (unsigned int i = 0; i < path->depth; i++) {
		uint64_t addr = address_in(path->functions[i], 16);
		struct frame frame = { addr, addr, object,
				       .flags = i + 1 < path->depth ? FRAME_RETURN : 0 };

		symtab_name_frame(elf_file_symtab(&program), addr, &profile, &frame, NULL);
		stack = profile_push(&profile, stack, profile_add_frame(&profile, &frame));
	}
	return stack;
}

static const struct perf_event *start_perf(struct perf_writer *perf, FILE *out)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = true,
		.exclude_kernel = true,
	};
	const struct perf_event *event =
		perf_writer_add_event(perf, &attr, "cpu-clock", &(uint64_t){ 1 }, 1);
	const struct elf_segment *code = elf_file_segment(&program, program.header.e_entry);
	struct perf_stamp at = { 1, .pid = PID, .tid = PID };

	perf_writer_start(perf, out);
	perf_writer_record(perf, PERF_RECORD_COMM, 0, (int32_t[]){ PID, PID }, 8, "work", event,
			   &at);
	perf_writer_mmap(perf, PERF_RECORD_MISC_USER, code->addr, code->size, code->offset,
			 program.name, event, &at);
	return event;
}

static void put_perf(struct perf_writer *perf, const struct perf_event *event, uint64_t time,
		     const struct path *path)
{
	uint64_t chain[DEPTH_MAX + 1] = { PERF_CONTEXT_USER };

	for (unsigned int i = 0; i < path->depth; i++)
		chain[path->depth - i] = address_in(path->functions[i], 16);
	perf_writer_sample(perf, PERF_RECORD_MISC_USER, event,
			   &(struct perf_stamp){ time, .pid = PID, .tid = PID }, chain[1],
			   PERIOD_NS, chain, path->depth + 1);
}

static void put_samples(struct sink *sink, struct perf_writer *perf, FILE *out, uint64_t samples,
			unsigned int stacks)
{
	g_autofree struct path *paths = make_paths(stacks, elf_file_symtab(&program)->functions);
	const struct perf_event *event = out ? start_perf(perf, out) : NULL;
	uint32_t object = profile_add_object(
		&profile, &(struct object){ profile_add_string(&profile, program.name) });
	uint32_t vm = profile_add_vm(&profile,
				     &(struct vm){ 1, 0, profile_add_string(&profile, "large") });
	struct sample s = {
		.weight = 1,
		.event = profile_add_event(
			&profile, &(struct event){ profile_add_string(&profile, "cpu-clock"),
						   UNIT_SAMPLES, PERIOD_NS }),
		.task = profile_add_task(
			&profile,
			&(struct task){ vm, PID, PID, profile_add_string(&profile, "work") }),
	};
	uint64_t every = MAX(samples / stacks, 1);

	for (uint64_t i = 0; i < samples; i++) {
		double skew = drand48();
		struct path *path = &paths[i % every ? (unsigned int)(skew * skew * skew * stacks) :
						       i / every % stacks];

		s.cpu = s.host_tid = s.vcpu = i / BURST % VCPUS;
		s.time = (1 + i / (BURST * VCPUS) * BURST + i % BURST) * PERIOD_NS +
			 lrand48() % 4000;
		s.stack = path->stack = path->stack ?: intern_path(path, object);
		sink->sample(sink, &s, &error);
		if (event)
			put_perf(perf, event, s.time, path);
		if (event && (i + 1) % (BURST * VCPUS) == 0)
			perf_writer_record(perf, PERF_RECORD_FINISHED_ROUND, 0, "", 0, NULL, NULL,
					   NULL);
	}
}

int main(int argc, char **argv)
{
	FILE *out = argc > 5 ? fopen(argv[5], "w") : NULL;
	SCOPED_FD fd = recording_create(argv[4], &error);
	SCOPED(recording_writer) writer = {};
	SCOPED(perf_writer) perf = {};
	int ret = MIN(fd, 0)					   ?:
			  elf_file_open(&program, argv[1], &error) ?:
			  recording_writer_start(&writer, &profile, fd, argv[4], &error);

	if (!ret)
		put_samples(&writer.sink, &perf, out, strtoull(argv[2], NULL, 10),
			    strtoul(argv[3], NULL, 10));
	ret = ret					       ?:
		      recording_writer_finish(&writer, &error) ?:
		      out ? perf_writer_finish(&perf, argv[5], &error) :
			    0;
	if (ret)
		fprintf(stderr, "%s\n", error.text);
	return (out && fclose(out)) || ret;
}
