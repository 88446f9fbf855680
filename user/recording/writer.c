// SPDX-License-Identifier: GPL-2.0
#include "recording/writer.h"

#include <zstd.h>

#include "base/io.h"
#include "base/varint.h"

/* A chunk is written once it passes this, so that the next record fits without a check. */
#define CHUNK_FULL (CHUNK_MAX - RECORDING_STRING_MAX - 256)
#define FLUSH_US 500000
#define PACKED_MAX (4 + ZSTD_COMPRESSBOUND(CHUNK_MAX))

static void write_bytes(struct recording_writer *w, const void *bytes, size_t len)
{
	if (w->error)
		return;
	if (write_full(w->fd, bytes, len))
		w->error = errno;
	else
		w->bytes += len;
}

static void write_chunk(struct recording_writer *w)
{
	size_t len = ZSTD_compress2(w->zstd, w->packed + 4, PACKED_MAX - 4, w->records,
				    w->next - w->records);

	w->next = w->records;
	if (ZSTD_isError(len)) {
		w->error = ENOMEM;
		return;
	}
	memcpy(w->packed, &(uint32_t){ htole32(len) }, 4);
	write_bytes(w, w->packed, 4 + len);
}

static inline void end_record(struct recording_writer *w, uint8_t *end)
{
	w->next = end;
	if (end - w->records > CHUNK_FULL)
		write_chunk(w);
}

static int status(const struct recording_writer *w, struct error *err)
{
	if (!w->error)
		return 0;
	return fail(err, w->error, "cannot write %s: %s; it holds what came before", w->name,
		    strerror(w->error));
}

static uint8_t *put_numbers(uint8_t *to, enum record type, const uint64_t *values, size_t count)
{
	*to++ = type;
	for (size_t i = 0; i < count; i++)
		to = varint_put(to, values[i]);
	return to;
}

#define PUT(w, type, ...)                                               \
	put_numbers((w)->next, type, (const uint64_t[]){ __VA_ARGS__ }, \
		    sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static uint8_t *put_text(struct recording_writer *w, enum record type, const char *text)
{
	size_t len = strnlen(text, RECORDING_STRING_MAX);

	return mempcpy(PUT(w, type, len), text, len);
}

static uint8_t *put_string(struct recording_writer *w, uint32_t id)
{
	return put_text(w, RECORD_STRING, profile_string(w->profile, id));
}

static uint8_t *put_object(struct recording_writer *w, uint32_t id)
{
	const struct object *o = profile_object(w->profile, id);

	return mempcpy(PUT(w, RECORD_OBJECT, o->path, o->build_id.len), o->build_id.bytes,
		       o->build_id.len);
}

/* The frames of one mapping differ from their object's addresses by one number, which packs well. */
static uint8_t *put_frame(struct recording_writer *w, uint32_t id)
{
	const struct frame *f = profile_frame(w->profile, id);

	return PUT(w, RECORD_FRAME, f->space, f->flags, f->object, f->addr - f->object_addr,
		   f->object_addr, f->name, f->name_off);
}

static uint8_t *put_stack(struct recording_writer *w, uint32_t id)
{
	const struct stack *s = profile_stack(w->profile, id);

	*w->next = RECORD_STACK;
	return varint_put(varint_put(w->next + 1, id - s->callers), s->frame);
}

static uint8_t *put_vm(struct recording_writer *w, uint32_t id)
{
	const struct vm *vm = profile_vm(w->profile, id);

	return PUT(w, RECORD_VM, vm->pid, vm->serial, vm->name, vm->machine);
}

static uint8_t *put_task(struct recording_writer *w, uint32_t id)
{
	const struct task *t = profile_task(w->profile, id);

	return PUT(w, RECORD_TASK, t->vm, zigzag(t->pid), zigzag(t->tid), t->comm);
}

static uint8_t *put_event(struct recording_writer *w, uint32_t id)
{
	const struct event *e = profile_event(w->profile, id);

	return PUT(w, RECORD_EVENT, e->name, e->unit, e->period_ns);
}

static inline void write_table(struct recording_writer *w, enum record type, uint32_t last,
			       uint8_t *(*put)(struct recording_writer *w, uint32_t id))
{
	while (w->written[type] < last)
		end_record(w, put(w, ++w->written[type]));
}

/* In this order each entry follows those that it refers to. */
static void write_new_entries(struct recording_writer *w)
{
	const struct profile *p = w->profile;

	write_table(w, RECORD_STRING, profile_last_string(p), put_string);
	write_table(w, RECORD_OBJECT, p->objects.last, put_object);
	write_table(w, RECORD_FRAME, p->frames.last, put_frame);
	write_table(w, RECORD_STACK, p->stacks.last, put_stack);
	write_table(w, RECORD_VM, p->vms.last, put_vm);
	write_table(w, RECORD_TASK, p->tasks.last, put_task);
	write_table(w, RECORD_EVENT, p->events.last, put_event);
}

static inline uint8_t *put_changes(uint8_t *record, uint8_t *to, const struct sample *s,
				   const struct sample *last)
{
	if (s->task != last->task) {
		*record |= SAMPLE_TASK;
		to = varint_put(to, s->task);
	}
	if (s->activity != last->activity || s->end != last->end) {
		*record |= SAMPLE_STATE;
		*to++ = s->activity;
		*to++ = s->end;
	}
	if (s->vcpu != last->vcpu || s->host_tid != last->host_tid) {
		*record |= SAMPLE_THREAD;
		to = varint_put(varint_put(to, zigzag(s->vcpu)), zigzag(s->host_tid));
	}
	if (s->cpu != last->cpu) {
		*record |= SAMPLE_CPU;
		to = varint_put(to, zigzag(s->cpu));
	}
	if (s->event != last->event) {
		*record |= SAMPLE_EVENT;
		to = varint_put(to, s->event);
	}
	if (s->weight != last->weight) {
		*record |= SAMPLE_WEIGHT;
		to = varint_put(to, s->weight);
	}
	return to;
}

static int writer_sample(struct sink *sink, const struct sample *s, struct error *err)
{
	struct recording_writer *w = (struct recording_writer *)sink;
	uint64_t step = s->time - w->last.time;
	uint8_t *to;

	if (s->stack > w->written[RECORD_STACK] || s->task > w->written[RECORD_TASK] ||
	    s->event > w->written[RECORD_EVENT])
		write_new_entries(w);
	*w->next = RECORD_SAMPLE;
	/* Ticks are evenly spaced, so the change in their spacing is the smaller number. */
	to = varint_put(w->next + 1, zigzag(step - w->last_step));
	to = put_changes(w->next, varint_put(to, s->stack), s, &w->last);
	w->last = *s;
	w->last_step = step;
	w->samples++;
	end_record(w, to);
	return w->error ? status(w, err) : 0;
}

static int writer_vcpu_time(struct sink *sink, const struct vcpu_time *t, struct error *err)
{
	struct recording_writer *w = (struct recording_writer *)sink;

	_Static_assert(LOSS_COUNT == 2, "the format has each cause of loss");
	write_new_entries(w);
	end_record(w, PUT(w, RECORD_VCPU_TIME, t->vm, zigzag(t->vcpu), t->time, t->wall_ns,
			  t->run_ns, t->wait_ns, t->lost[LOSS_RING_FULL], t->lost[LOSS_NO_TICK]));
	return status(w, err);
}

static int writer_note(struct sink *sink, const char *line, struct error *err)
{
	struct recording_writer *w = (struct recording_writer *)sink;

	end_record(w, put_text(w, RECORD_NOTE, line));
	return status(w, err);
}

static int writer_flush(struct sink *sink, struct error *err)
{
	struct recording_writer *w = (struct recording_writer *)sink;
	int64_t now = g_get_monotonic_time();

	if (w->next != w->records && now - w->flushed_at >= FLUSH_US) {
		write_chunk(w);
		w->flushed_at = now;
	}
	return status(w, err);
}

static int writer_forget(struct sink *sink, struct error *err)
{
	struct recording_writer *w = (struct recording_writer *)sink;

	*w->next = RECORD_FORGET;
	end_record(w, w->next + 1);
	memset(w->written, 0, sizeof(w->written));
	w->last.task = w->last.event = 0;
	return status(w, err);
}

int recording_writer_start(struct recording_writer *w, const struct profile *profile, int fd,
			   const char *name, struct error *err)
{
	const struct {
		char magic[RECORDING_MAGIC_SIZE];
		uint32_t version;
	} header = { RECORDING_MAGIC, htole32(RECORDING_VERSION) };

	*w = (struct recording_writer){
		.sink = { writer_sample, writer_vcpu_time, writer_note, writer_flush,
			  writer_forget },
		.profile = profile,
		.name = name,
		.fd = fd,
		.flushed_at = -FLUSH_US,
		.records = g_malloc(CHUNK_MAX),
		.packed = g_malloc(PACKED_MAX),
		.zstd = ZSTD_createCCtx(),
	};
	if (!w->zstd)
		return fail(err, ENOMEM, "no memory to compress %s", name);
	w->next = w->records;
	/* Entropy coding would save a quarter of the bytes, for half again the instructions. */
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_compressionLevel, -1);
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_checksumFlag, 1);
	write_bytes(w, &header, sizeof(header));
	return status(w, err);
}

int recording_writer_finish(struct recording_writer *w, struct error *err)
{
	*w->next++ = RECORD_END;
	write_chunk(w);
	return status(w, err);
}

void recording_writer_release(struct recording_writer *w)
{
	ZSTD_freeCCtx(w->zstd);
	g_free(w->records);
	g_free(w->packed);
	*w = (struct recording_writer){};
}
