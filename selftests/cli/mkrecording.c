// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: mkrecording FILE <DESCRIPTION
 * Writes the recording that these lines describe. Words may have C's escapes.
 *
 *   vm NAME PID | task COMM PID | vcpu N | event NAME UNIT PERIOD_NS | weight N | end REASON
 *                                    hold for the samples that follow; "-" is an unknown name
 *   object PATH BUILD-ID|- BIAS      holds for the frames that follow, until "object"; for a kernel,
 *                                    BIAS is the address of _stext
 *   time WALL_MS RUN_MS WAIT_MS LOST
 *   note TEXT
 *   COUNT ACTIVITY FRAME...          root first; each is u:, k:, x: or h:, then NAME, 0xADDR or 0xADDR=NAME
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/scoped.h"
#include "profile/label.h"
#include "recording/writer.h"

static struct profile profile;
static struct recording_writer writer;
static struct error error;
static struct sample sample = { .time = 100000000000, .weight = 1, .end = GUESTCC_END_ROOT };
static uint32_t vm, object;
static uint64_t bias;

static uint32_t string(const char *word)
{
	return profile_add_string(&profile, strcmp(word, "-") ? word : "");
}

static uint64_t number(const char *word)
{
	return strtoull(word, NULL, 0);
}

static void set_object(char **word)
{
	struct object entry = { string(word[0]) };

	for (const char *hex = word[1]; hex[0] && hex[1]; hex += 2)
		entry.build_id.bytes[entry.build_id.len++] =
			g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
	object = profile_add_object(&profile, &entry);
	bias = number(word[2]);
}

static uint32_t add_frame(const char *word, bool is_leaf)
{
	struct frame frame = { .object = object,
			       .space = strchr("ukxh", *word) - "ukxh",
			       .flags = is_leaf ? 0 : FRAME_RETURN };
	char *name = (char *)word + 2;

	if (g_str_has_prefix(name, "0x"))
		frame.addr = strtoull(name, &name, 16);
	frame.name = string(name + (*name == '='));
	if (object && frame.space == SPACE_GUEST_KERNEL)
		frame.flags |= FRAME_FROM_STEXT;
	frame.object_addr = object ? frame.addr - bias : 0;
	return profile_add_frame(&profile, &frame);
}

static void add_samples(char **word)
{
	const struct event *event = profile_event(&profile, sample.event);

	for (sample.activity = 0; strcmp(label_activity(sample.activity), word[1]) != 0;)
		sample.activity++;
	sample.stack = 0;
	for (char **frame = word + 2; *frame; frame++)
		sample.stack = profile_push(&profile, sample.stack, add_frame(*frame, !frame[1]));
	for (uint64_t left = number(word[0]); left; left--) {
		writer.sink.sample(&writer.sink, &sample, &error);
		sample.time += event->period_ns ?: sample.weight;
	}
}

static void add_time(char **word)
{
	struct vcpu_time time = { sample.time,
				  number(word[0]) * 1000000,
				  number(word[1]) * 1000000,
				  number(word[2]) * 1000000,
				  { number(word[3]) },
				  vm,
				  sample.vcpu };

	writer.sink.vcpu_time(&writer.sink, &time, &error);
}

static void set_task(const char *comm, int32_t pid)
{
	sample.task = profile_add_task(&profile, &(struct task){ vm, pid, pid, string(comm) });
}

static void obey(char **word)
{
	if (!strcmp(*word, "vm")) {
		vm = profile_add_vm(&profile, &(struct vm){ number(word[2]), 0, string(word[1]) });
		set_task("-", -1);
	} else if (!strcmp(*word, "task")) {
		set_task(word[1], number(word[2]));
	} else if (!strcmp(*word, "vcpu")) {
		sample.vcpu = number(word[1]);
	} else if (!strcmp(*word, "event")) {
		sample.event = profile_add_event(
			&profile,
			&(struct event){ string(word[1]), number(word[2]), number(word[3]) });
	} else if (!strcmp(*word, "weight")) {
		sample.weight = number(word[1]);
	} else if (!strcmp(*word, "end")) {
		for (sample.end = 0; strcmp(label_end(sample.end), word[1]) != 0;)
			sample.end++;
	} else if (!strcmp(*word, "object")) {
		set_object(word[1] ? word + 1 : (char *[]){ "-", "-", "0" });
	} else if (!strcmp(*word, "time")) {
		add_time(word + 1);
	} else if (!strcmp(*word, "note")) {
		writer.sink.note(&writer.sink, word[1], &error);
	} else {
		add_samples(word);
	}
}

int main(int argc, char **argv)
{
	SCOPED_FD fd = recording_create(argv[1], &error);
	g_autofree char *line = NULL;
	size_t size;

	if (fd < 0 || recording_writer_start(&writer, &profile, fd, argv[1], &error))
		return fprintf(stderr, "%s\n", error.text), 1;
	obey((char *[]){ "event", "cpu-clock", "0", "1000000", NULL });
	while (getline(&line, &size, stdin) > 0) {
		g_auto(GStrv) words = g_strsplit(g_strstrip(line), " ", 0);

		for (char **word = words; *word; word++) {
			g_autofree char *escaped = *word;

			*word = g_strcompress(escaped);
		}
		if (*words)
			obey(words);
	}
	if (recording_writer_finish(&writer, &error))
		return fprintf(stderr, "%s\n", error.text), 1;
	return 0;
}
