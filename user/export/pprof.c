// SPDX-License-Identifier: GPL-2.0
/* A gzipped Profile of pprof's proto/profile.proto, whose field numbers these are. */
#include <zlib.h>

#include "base/scoped.h"
#include "export/export.h"
#include "export/proto.h"
#include "profile/label.h"

/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME_NANOS = 9, PROFILE_DURATION_NANOS, PROFILE_PERIOD_TYPE,
       PROFILE_PERIOD, PROFILE_COMMENT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID, MAPPING_HAS_FUNCTIONS };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME };
/* clang-format on */

#define BATCH (256 << 10)

struct pprof {
	const struct tally *tally;
	struct roster roster;
	struct calltree tree; /* only its functions and strings */
	bool *used; /* by frame */
	GHashTable *labels; /* by task and vCPU: the encoded fields */
	GByteArray *to;
	z_stream gzip;
	FILE *out;
};

static void pprof_release(struct pprof *p)
{
	roster_release(&p->roster);
	calltree_release(&p->tree);
	g_free(p->used);
	g_hash_table_unref(p->labels);
	g_byte_array_unref(p->to);
	deflateEnd(&p->gzip);
}

static void drain(struct pprof *p, int flush)
{
	uint8_t packed[1 << 16];

	if (p->to->len < BATCH && flush != Z_FINISH)
		return;
	p->gzip.next_in = p->to->data;
	p->gzip.avail_in = p->to->len;
	do {
		p->gzip.next_out = packed;
		p->gzip.avail_out = sizeof(packed);
		deflate(&p->gzip, flush);
		fwrite(packed, 1, sizeof(packed) - p->gzip.avail_out, p->out);
	} while (!p->gzip.avail_out);
	g_byte_array_set_size(p->to, 0);
}

static void put_text(struct pprof *p, GByteArray *to, unsigned int field, const char *text)
{
	proto_number(to, field, profile_add_string(&p->tree.text, text));
}

/* A Label, or a ValueType, which has the same form. */
static void put_pair(struct pprof *p, GByteArray *to, unsigned int field, const char *key,
		     const char *value)
{
	unsigned int start = proto_open(to, field);

	put_text(p, to, LABEL_KEY, key);
	put_text(p, to, LABEL_STRING, value);
	proto_close(to, start);
}

/* As text, because pprof takes a numeric label of zero to be absent. */
static void put_number_label(struct pprof *p, GByteArray *to, const char *key, int32_t value)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", value);
	if (value >= 0)
		put_pair(p, to, SAMPLE_LABEL, key, text);
}

static const GByteArray *labels_of(struct pprof *p, const struct row *row)
{
	const struct task *task = profile_task(p->tally->profile, row->task);
	uint64_t key = (uint64_t)row->task << 32 | (uint32_t)row->vcpu;
	GByteArray *to = g_hash_table_lookup(p->labels, &key);
	g_autofree char *process = NULL;

	if (to)
		return to;
	to = g_byte_array_new();
	process = roster_process(&p->roster, row->task);
	put_pair(p, to, SAMPLE_LABEL, "vm", roster_vm(&p->roster, task->vm));
	if (task->comm)
		put_pair(p, to, SAMPLE_LABEL, "comm", process);
	put_number_label(p, to, "pid", task->pid);
	put_number_label(p, to, "tid", task->tid);
	put_number_label(p, to, "vcpu", row->vcpu);
	g_hash_table_insert(p->labels, g_memdup2(&key, sizeof(key)), to);
	return to;
}

static void put_sample(struct pprof *p, const struct row *row)
{
	const GByteArray *labels = labels_of(p, row);
	unsigned int sample = proto_open(p->to, PROFILE_SAMPLE);
	unsigned int list = proto_open(p->to, SAMPLE_LOCATIONS);
	uint32_t id = row->stack;

	do {
		const struct stack *stack = profile_stack(p->tally->profile, id);

		proto_varint(p->to, stack->frame + 1ULL);
		p->used[stack->frame] = true;
		id = stack->callers;
	} while (id);
	proto_close(p->to, list);
	proto_number(p->to, SAMPLE_VALUES, row->samples);
	proto_number(p->to, SAMPLE_VALUES, row->weight * (tally_ns_per_weight(p->tally) ?: 1));
	g_byte_array_append(p->to, labels->data, labels->len);
	put_pair(p, p->to, SAMPLE_LABEL, "activity", label_activity(row->activity));
	proto_close(p->to, sample);
}

/* It says that it has its functions, so that pprof never takes names from a file of the host. */
static void put_mapping(struct pprof *p, uint32_t id)
{
	const struct object *object = profile_object(p->tally->profile, id);
	g_autofree char *path = label_printable(profile_string(p->tally->profile, object->path));
	unsigned int start = proto_open(p->to, PROFILE_MAPPING);
	char hex[2 * BUILD_ID_MAX + 1] = "";

	for (size_t i = 0; i < object->build_id.len; i++)
		snprintf(hex + 2 * i, 3, "%02x", object->build_id.bytes[i]);
	proto_number(p->to, MAPPING_ID, id + 1ULL);
	proto_number(p->to, MAPPING_LIMIT, UINT64_MAX);
	put_text(p, p->to, MAPPING_FILE, *path ? path : "[unknown]");
	put_text(p, p->to, MAPPING_BUILD_ID, hex);
	proto_number(p->to, MAPPING_HAS_FUNCTIONS, true);
	proto_close(p->to, start);
}

static void put_location(struct pprof *p, uint32_t id)
{
	const struct frame *frame = profile_frame(p->tally->profile, id);
	unsigned int start = proto_open(p->to, PROFILE_LOCATION), line;

	proto_number(p->to, LOCATION_ID, id + 1ULL);
	proto_number(p->to, LOCATION_MAPPING, frame->object + 1ULL);
	proto_number(p->to, LOCATION_ADDRESS, frame->object ? frame->object_addr : frame->addr);
	line = proto_open(p->to, LOCATION_LINE);
	proto_number(p->to, LINE_FUNCTION, calltree_function_of(&p->tree, p->tally->profile, id));
	proto_close(p->to, line);
	proto_close(p->to, start);
}

static void put_function(struct pprof *p, uint32_t id)
{
	g_autofree char *name =
		g_strconcat(calltree_name(&p->tree, id), calltree_suffix(&p->tree, id), NULL);
	unsigned int start = proto_open(p->to, PROFILE_FUNCTION);

	proto_number(p->to, FUNCTION_ID, id);
	put_text(p, p->to, FUNCTION_NAME, name);
	proto_close(p->to, start);
}

/* Only what the samples use: a filter must also hide the names of what it leaves out. */
static void put_tables(struct pprof *p)
{
	const struct profile *profile = p->tally->profile;
	g_autofree bool *mapped = g_new0(bool, profile->objects.last + 1);

	for (uint32_t id = 0; id <= profile->frames.last; id++) {
		uint32_t object = profile_frame(profile, id)->object;

		if (!p->used[id])
			continue;
		if (!mapped[object])
			put_mapping(p, object);
		mapped[object] = true;
		put_location(p, id);
		drain(p, Z_NO_FLUSH);
	}
	for (uint32_t id = 1; id <= p->tree.functions.last; id++)
		put_function(p, id);
	for (uint32_t id = 0; id <= profile_last_string(&p->tree.text); id++)
		proto_string(p->to, PROFILE_STRING, profile_string(&p->tree.text, id), "");
}

static void put_head(struct pprof *p, const struct export_job *job)
{
	const struct event *event = tally_event(p->tally);
	g_autofree char *name = label_printable(profile_string(p->tally->profile, event->name));
	bool timed = tally_ns_per_weight(p->tally);
	const char *type = timed ? "cpu" : event->unit == UNIT_INSTRUCTIONS ? "instructions" : name;

	put_pair(p, p->to, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_pair(p, p->to, PROFILE_SAMPLE_TYPE, type, timed ? "nanoseconds" : "count");
	put_pair(p, p->to, PROFILE_PERIOD_TYPE, type, timed ? "nanoseconds" : "count");
	proto_number(p->to, PROFILE_PERIOD, tally_ns_per_weight(p->tally) ?: 1);
	proto_number(p->to, PROFILE_TIME_NANOS, job->epoch_ns);
	if (p->tally->samples)
		proto_number(p->to, PROFILE_DURATION_NANOS,
			     p->tally->last_time - p->tally->first_time);
	put_text(p, p->to, PROFILE_COMMENT, job->title);
}

int export_pprof(const struct export_job *job, struct error *err)
{
	SCOPED(pprof)
	p = {
		.tally = job->tally,
		.used = g_new0(bool, job->tally->profile->frames.last + 1),
		.labels = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free,
						(GDestroyNotify)g_byte_array_unref),
		.to = g_byte_array_new(),
		.out = job->out,
	};

	if (deflateInit2(&p.gzip, Z_BEST_SPEED, Z_DEFLATED, 16 + MAX_WBITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail(err, ENOMEM, "no memory to compress the profile");
	roster_build(&p.roster, p.tally);
	put_head(&p, job);
	for (const struct row *row = NULL; (row = tally_next(p.tally, row));) {
		put_sample(&p, row);
		drain(&p, Z_NO_FLUSH);
	}
	put_tables(&p);
	drain(&p, Z_FINISH);
	return 0;
}
