// SPDX-License-Identifier: GPL-2.0
/* The layouts are those in the comments of enum perf_event_type, <linux/perf_event.h>. */
#include "perfdata/record.h"

#include "perfdata/meta.h"

#define ID_FIELDS                                                                      \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define BRANCH_COUNTERS (1ULL << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8 */

/* The bytes that these one-word fields take. */
static size_t words(uint64_t fields)
{
	size_t size = 0;

	for (; fields; fields &= fields - 1)
		size += sizeof(uint64_t);
	return size;
}

static struct cursor take_array(struct cursor *c, uint64_t count, size_t size)
{
	return perf_slice(c, MIN(count, PERF_RECORD_MAX_SIZE) * size);
}

/* All events of a file keep their id at the same place, so the first event says where. */
static uint64_t find_id(const struct perf_event_attr *attr, const struct perf_record *record)
{
	const uint64_t before =
		PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
	const uint64_t after = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = attr->sample_type;
	bool is_fixed = type & PERF_SAMPLE_IDENTIFIER;
	struct cursor c = record->body;

	if (!is_fixed && !(type & PERF_SAMPLE_ID))
		return 0;
	if (record->raw.type == PERF_RECORD_SAMPLE)
		cursor_take(&c, is_fixed ? 0 : words(type & before));
	else if (attr->sample_id_all)
		cursor_take(&c, c.len - (is_fixed ? sizeof(uint64_t) : words(type & after)));
	else
		return 0;
	return cursor_le64(&c);
}

static void read_tid_and_time(struct cursor *c, uint64_t type, struct perf_stamp *at)
{
	if (type & PERF_SAMPLE_TID) {
		at->pid = cursor_le32(c);
		at->tid = cursor_le32(c);
	}
	if (type & PERF_SAMPLE_TIME)
		at->time = cursor_le64(c);
	if (at->time == UINT64_MAX)
		at->time = 0;
}

static void read_cpu(struct cursor *c, uint64_t type, struct perf_stamp *at)
{
	cursor_take(c, words(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		at->cpu = cursor_le64(c);
}

static bool parse_sample_id(const struct perf_event_attr *attr, struct perf_record *record)
{
	struct cursor c = record->body;

	if (!attr->sample_id_all)
		return true;
	record->body = perf_slice(&c, c.len - words(attr->sample_type & ID_FIELDS));
	read_tid_and_time(&c, attr->sample_type, &record->at);
	read_cpu(&c, attr->sample_type, &record->at);
	return !c.overrun;
}

static struct cursor take_counts(struct cursor *c, uint64_t format)
{
	size_t times =
		words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	size_t each = sizeof(uint64_t) + words(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	uint64_t count;

	if (!(format & PERF_FORMAT_GROUP))
		return perf_slice(c, times + each);
	count = cursor_le64(c);
	cursor_take(c, times);
	return take_array(c, count, each);
}

bool perf_record_next_count(const struct perf_file *file, struct perf_record *record,
			    uint64_t read_format)
{
	struct cursor *c = &record->counts;

	while (cursor_left(c) && !c->overrun) {
		uint64_t count = cursor_le64(c);
		struct perf_id *id;

		if (!(read_format & PERF_FORMAT_GROUP))
			cursor_take(c, words(read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
							    PERF_FORMAT_TOTAL_TIME_RUNNING)));
		id = perf_file_id(file, cursor_le64(c));
		cursor_take(c, words(read_format & PERF_FORMAT_LOST));
		if (id && count != id->last_count) {
			record->event = id->event;
			record->period = count - id->last_count;
			id->last_count = count;
			return true;
		}
	}
	return false;
}

static void skip_branches(struct cursor *c, uint64_t type)
{
	uint64_t count = cursor_le64(c);

	cursor_take(c, words(type & PERF_SAMPLE_BRANCH_HW_INDEX));
	take_array(c, count, sizeof(struct perf_branch_entry) + words(type & BRANCH_COUNTERS));
}

static void skip_registers(struct cursor *c, uint64_t mask)
{
	if (cursor_le64(c) != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_take(c, words(mask));
}

static struct cursor take_aux(struct cursor *c, const struct perf_event_attr *attr)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_RAW)
		cursor_take(c, cursor_le32(c));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(c, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		skip_registers(c, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER && perf_slice(c, cursor_le64(c)).len)
		cursor_le64(c);
	cursor_take(c, words(type & (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |
				     PERF_SAMPLE_TRANSACTION)));
	if (type & PERF_SAMPLE_REGS_INTR)
		skip_registers(c, attr->sample_regs_intr);
	cursor_take(c, words(type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
				     PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)));
	return perf_slice(c, cursor_le64(c));
}

static bool parse_sample(const struct perf_event_attr *attr, struct perf_record *record)
{
	uint64_t type = attr->sample_type;
	struct cursor c = record->body;

	cursor_take(&c, words(type & PERF_SAMPLE_IDENTIFIER));
	record->ip = type & PERF_SAMPLE_IP ? cursor_le64(&c) : 0;
	read_tid_and_time(&c, type, &record->at);
	record->addr = type & PERF_SAMPLE_ADDR ? cursor_le64(&c) : 0;
	read_cpu(&c, type, &record->at);
	record->period = type & PERF_SAMPLE_PERIOD ? cursor_le64(&c) : attr->sample_period;
	record->counts = record->chain = record->aux = (struct cursor){};
	if (type & PERF_SAMPLE_READ)
		record->counts = take_counts(&c, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		record->chain = take_array(&c, cursor_le64(&c), sizeof(uint64_t));
	if (type & PERF_SAMPLE_AUX)
		record->aux = take_aux(&c, attr);
	return !c.overrun;
}

int perf_record_parse(const struct perf_file *file, struct perf_record *record, struct error *err)
{
	bool is_sample = record->raw.type == PERF_RECORD_SAMPLE;
	const struct perf_id *id;

	record->body = perf_raw_body(&record->raw);
	record->at = (struct perf_stamp){ .pid = -1, .tid = -1, .cpu = -1 };
	record->event = NULL;
	record->machine_pid = 0;
	record->vcpu = -1;
	if (record->raw.type >= PERF_RECORD_USER_FIRST)
		return 0;
	if (!file->events->len)
		return perf_damaged(file, record->raw.offset, "a record comes before any event",
				    err);
	record->event = perf_file_event(file, 0);
	record->at.id = find_id(&record->event->attr, record);
	id = record->at.id && file->events->len > 1 ? perf_file_id(file, record->at.id) : NULL;
	if (id) {
		record->event = id->event;
		record->machine_pid = id->machine_pid;
		record->vcpu = id->machine_pid ? id->vcpu : -1;
	} else if (is_sample && record->at.id && file->events->len > 1) {
		return perf_damaged(file, record->raw.offset, "a sample belongs to no event", err);
	}
	if (!(is_sample ? parse_sample : parse_sample_id)(&record->event->attr, record))
		return perf_damaged(file, record->raw.offset,
				    "a record is too short for its fields", err);
	return 0;
}
