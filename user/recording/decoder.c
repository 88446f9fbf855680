// SPDX-License-Identifier: GPL-2.0
#include "recording/decoder.h"

#include "base/varint.h"

/* A record being read. Its first fault sticks, and is tested before anything is passed on. */
struct fields {
	struct cursor c;
	struct recording_decoder *d;
};

static void refuse(struct fields *f, const char *fault)
{
	f->d->fault = f->d->fault ?: fault;
}

static bool is_sound(struct fields *f)
{
	if (f->c.overrun)
		refuse(f, "a record runs past its chunk");
	return !f->d->fault;
}

static inline uint64_t get_below(struct fields *f, uint64_t limit)
{
	uint64_t value = cursor_varint(&f->c);

	if (value < limit)
		return value;
	refuse(f, "a field is out of range");
	return 0;
}

static inline uint32_t get_u32(struct fields *f)
{
	return get_below(f, 1ULL << 32);
}

static inline int32_t get_s32(struct fields *f)
{
	return unzigzag(get_u32(f));
}

static inline struct decoded entry_of(struct fields *f, enum record type, uint64_t id)
{
	const struct decoded_table *table = &f->d->tables[type];

	if (id > table->len)
		refuse(f, "a record refers to an entry that the file has not given");
	else if (id)
		return table->entries[id - 1];
	return (struct decoded){};
}

static inline uint32_t get_id(struct fields *f, enum record type)
{
	return entry_of(f, type, cursor_varint(&f->c)).id;
}

static char *get_text(struct fields *f)
{
	size_t len = get_below(f, RECORDING_STRING_MAX + 1);

	return g_strndup(cursor_take(&f->c, len), len);
}

static struct decoded decode_string(struct fields *f)
{
	g_autofree char *text = get_text(f);

	return (struct decoded){ profile_add_string(f->d->profile, text) };
}

static struct decoded decode_object(struct fields *f)
{
	struct object object = { .path = get_id(f, RECORD_STRING) };
	size_t len = get_below(f, BUILD_ID_MAX + 1);
	const void *id = cursor_take(&f->c, len);

	if (id)
		object.build_id = build_id_make(id, len);
	return (struct decoded){ profile_add_object(f->d->profile, &object) };
}

static struct decoded decode_frame(struct fields *f)
{
	struct decoded entry = { f->d->frame_ids->len };
	uint32_t ids[NAMES_FRAMES_MAX];
	struct frame frame;

	frame.space = get_below(f, SPACE_COUNT);
	frame.flags = get_below(f, 1 << 16);
	frame.object = get_id(f, RECORD_OBJECT);
	frame.addr = cursor_varint(&f->c);
	frame.object_addr = cursor_varint(&f->c);
	frame.addr += frame.object_addr;
	frame.name = get_id(f, RECORD_STRING);
	frame.name_off = get_u32(f);
	entry.count = names_add_frames(f->d->names, f->d->profile, &frame, ids);
	g_array_append_vals(f->d->frame_ids, ids, entry.count);
	return entry;
}

static struct decoded decode_stack(struct fields *f)
{
	uint64_t id = f->d->tables[RECORD_STACK].len + 1;
	struct decoded stack = entry_of(f, RECORD_STACK, id - cursor_varint(&f->c));
	uint64_t frame_id = cursor_varint(&f->c);
	struct decoded frame = entry_of(f, RECORD_FRAME, frame_id);

	if (!frame_id)
		stack.id = profile_push(f->d->profile, stack.id, 0);
	for (uint32_t i = 0; i < frame.count; i++)
		stack.id = profile_push(f->d->profile, stack.id,
					g_array_index(f->d->frame_ids, uint32_t, frame.id + i));
	if (++stack.count > RECORDING_DEPTH_MAX)
		refuse(f, "a stack is deeper than the limit of " G_STRINGIFY(RECORDING_DEPTH_MAX));
	return stack;
}

static struct decoded decode_vm(struct fields *f)
{
	struct vm vm;

	vm.pid = get_u32(f);
	vm.serial = get_u32(f);
	vm.name = get_id(f, RECORD_STRING);
	vm.machine = get_below(f, MACHINE_COUNT);
	return (struct decoded){ profile_add_vm(f->d->profile, &vm) };
}

static struct decoded decode_task(struct fields *f)
{
	struct task task;

	task.vm = get_id(f, RECORD_VM);
	task.pid = get_s32(f);
	task.tid = get_s32(f);
	task.comm = get_id(f, RECORD_STRING);
	return (struct decoded){ profile_add_task(f->d->profile, &task) };
}

static struct decoded decode_event(struct fields *f)
{
	struct event event;

	event.name = get_id(f, RECORD_STRING);
	event.unit = get_below(f, UNIT_COUNT);
	event.period_ns = cursor_varint(&f->c);
	return (struct decoded){ profile_add_event(f->d->profile, &event) };
}

static void decode_entry(struct fields *f, enum record type)
{
	static struct decoded (*const decode[RECORD_TABLES])(struct fields * f) = {
		[RECORD_STRING] = decode_string, [RECORD_OBJECT] = decode_object,
		[RECORD_FRAME] = decode_frame,	 [RECORD_STACK] = decode_stack,
		[RECORD_VM] = decode_vm,	 [RECORD_TASK] = decode_task,
		[RECORD_EVENT] = decode_event,
	};
	struct decoded_table *table = &f->d->tables[type];
	struct decoded entry = decode[type](f);

	if (table->len == table->room) {
		table->room = MAX(64, 2 * table->room);
		table->entries = g_renew(struct decoded, table->entries, table->room);
	}
	table->entries[table->len++] = entry;
	if (table->len > RECORDING_TABLE_MAX)
		refuse(f, "a table has more entries than the limit of 2^26");
}

static int decode_sample(struct fields *f, uint8_t changed, struct error *err)
{
	struct sink *sink = f->d->sink;
	struct sample *s = &f->d->last;

	f->d->last_step += unzigzag(cursor_varint(&f->c));
	s->time += f->d->last_step;
	s->stack = get_id(f, RECORD_STACK);
	if (changed & SAMPLE_TASK)
		s->task = get_id(f, RECORD_TASK);
	if (changed & SAMPLE_STATE) {
		s->activity = get_below(f, ACTIVITY_COUNT);
		s->end = get_below(f, GUESTCC_END_COUNT);
	}
	if (changed & SAMPLE_THREAD) {
		s->vcpu = get_s32(f);
		s->host_tid = get_s32(f);
	}
	if (changed & SAMPLE_CPU)
		s->cpu = get_s32(f);
	if (changed & SAMPLE_EVENT)
		s->event = get_id(f, RECORD_EVENT);
	if (changed & SAMPLE_WEIGHT)
		s->weight = cursor_varint(&f->c);
	return is_sound(f) && sink->sample ? sink->sample(sink, s, err) : 0;
}

static int decode_vcpu_time(struct fields *f, struct error *err)
{
	struct sink *sink = f->d->sink;
	struct vcpu_time t;

	t.vm = get_id(f, RECORD_VM);
	t.vcpu = get_s32(f);
	t.time = cursor_varint(&f->c);
	t.wall_ns = cursor_varint(&f->c);
	t.run_ns = cursor_varint(&f->c);
	t.wait_ns = cursor_varint(&f->c);
	for (int i = 0; i < LOSS_COUNT; i++)
		t.lost[i] = cursor_varint(&f->c);
	return is_sound(f) && sink->vcpu_time ? sink->vcpu_time(sink, &t, err) : 0;
}

static int decode_note(struct fields *f, struct error *err)
{
	g_autofree char *line = get_text(f);
	struct sink *sink = f->d->sink;

	return is_sound(f) && sink->note ? sink->note(sink, line, err) : 0;
}

/* The file's ids start again, but the profile keeps its entries, so equal stacks still meet. */
static void forget_ids(struct recording_decoder *d)
{
	for (int i = 0; i < RECORD_TABLES; i++)
		d->tables[i].len = 0;
	g_array_set_size(d->frame_ids, 0);
	d->last.task = d->last.event = 0;
}

static int decode_record(struct fields *f, struct error *err)
{
	uint8_t type = cursor_u8(&f->c);

	if (f->d->ended)
		refuse(f, "records follow the last one");
	else if (type & RECORD_SAMPLE)
		return decode_sample(f, type, err);
	else if (type == RECORD_END)
		f->d->ended = true;
	else if (type < RECORD_TABLES)
		decode_entry(f, type);
	else if (type == RECORD_VCPU_TIME)
		return decode_vcpu_time(f, err);
	else if (type == RECORD_NOTE)
		return decode_note(f, err);
	else if (type == RECORD_FORGET)
		forget_ids(f->d);
	else
		refuse(f, "a record is of an unknown type");
	return 0;
}

int recording_decode(struct recording_decoder *d, const void *records, size_t len,
		     struct error *err)
{
	struct fields f = { { .data = records, .len = len }, d };

	if (!d->frame_ids)
		d->frame_ids = g_array_new(false, false, sizeof(uint32_t));
	while (cursor_left(&f.c)) {
		int ret = decode_record(&f, err);

		if (ret)
			return ret;
		if (!is_sound(&f))
			return -EBADMSG;
	}
	return 0;
}

void recording_decoder_release(struct recording_decoder *d)
{
	for (int i = 0; i < RECORD_TABLES; i++)
		g_free(d->tables[i].entries);
	g_clear_pointer(&d->frame_ids, g_array_unref);
}
