// SPDX-License-Identifier: GPL-2.0
#include "export/script.h"

#include <inttypes.h>

#include "export/text.h"
#include "profile/label.h"

#define DEFAULT_FIELDS                                                                      \
	(FIELD_MACHINE_PID | FIELD_VCPU | FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | \
	 FIELD_PERIOD | FIELD_EVENT | FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)
#define FRAME_FIELDS (FIELD_IP | FIELD_SYM | FIELD_DSO)
#define TRACE_FIELDS (FIELD_FLAGS | FIELD_CALLINDENT | FIELD_ADDR | FIELD_INSN | FIELD_INSNLEN)
#define BATCH (64 << 10)

static inline void add(GString *text, const char *bytes, size_t len)
{
	if (text->len + len >= text->allocated_len) {
		g_string_append_len(text, bytes, len);
		return;
	}
	memcpy(text->str + text->len, bytes, len);
	text->len += len;
}

/* As "@before%*ld@after", in a tenth of printf()'s time. A negative @width pads on the right. */
static void add_number(GString *text, const char *before, int64_t value, int width, char pad,
		       const char *after)
{
	char buf[48], *end = buf + 24;
	char *at = decimal_before(end, value < 0 ? -(uint64_t)value : value);

	if (value < 0)
		*--at = '-';
	while (end - at < width)
		*--at = pad;
	while (end - at < -width)
		*end++ = pad;
	add(text, before, strlen(before));
	add(text, at, end - at);
	add(text, after, strlen(after));
}

static void describe_frame(const struct script *s, uint32_t id, GString *text)
{
	const struct frame *frame = profile_frame(s->profile, id);
	const char *path =
		profile_string(s->profile, profile_object(s->profile, frame->object)->path);
	g_autofree char *name = label_frame(s->profile, frame), *dso = label_printable(path);

	if (s->fields & FIELD_IP)
		g_string_append_printf(text, "%16" PRIx64, frame->addr);
	if (s->fields & FIELD_SYM)
		g_string_append_printf(text, " %s", frame->name || *path ? name : "[unknown]");
	if ((s->fields & FIELD_SYM) && (s->fields & FIELD_SYMOFF) && frame->name &&
	    frame->space != SPACE_EXIT)
		g_string_append_printf(text, "+0x%x", frame->name_off);
	if (frame->flags & FRAME_INLINED)
		g_string_append(text, " (inlined)");
	else if (s->fields & FIELD_DSO)
		g_string_append_printf(text, " (%s)",
				       *path			  ? dso :
				       frame->space == SPACE_EXIT ? "[exit]" :
								    "[unknown]");
}

static void describe_comm(const struct script *s, uint32_t id, GString *text)
{
	const struct task *task = profile_task(s->profile, id);
	g_autofree char *name = task->comm ?
					label_printable(profile_string(s->profile, task->comm)) :
					label_vm(s->profile, task->vm);

	g_string_append_printf(text, "%*s ", s->choice.hide_call_graph ? 16 : 0, name);
}

static void describe_event(const struct script *s, uint32_t id, GString *text)
{
	g_autofree char *name =
		label_printable(profile_string(s->profile, profile_event(s->profile, id)->name));

	g_string_append_printf(text, "%s: ", name);
}

static inline void add_cached(struct script *s, GPtrArray *cache, uint32_t id,
			      void (*describe)(const struct script *s, uint32_t id, GString *text))
{
	const GString *text;

	if (id >= cache->len)
		g_ptr_array_set_size(cache, id + 1);
	if (!cache->pdata[id])
		describe(s, id, cache->pdata[id] = g_string_new(NULL));
	text = cache->pdata[id];
	add(s->text, text->str, text->len);
}

static void add_who(struct script *s, const struct sample *sample)
{
	const struct task *task = profile_task(s->profile, sample->task);

	if ((s->fields & FIELD_MACHINE_PID) && task->vm)
		add_number(s->text, "VM:", profile_vm(s->profile, task->vm)->pid, 5, ' ', " ");
	if ((s->fields & FIELD_VCPU) && sample->vcpu >= 0)
		add_number(s->text, "VCPU:", sample->vcpu, 3, '0', " ");
	if (s->fields & FIELD_COMM)
		add_cached(s, s->comms, sample->task, describe_comm);
	if (s->fields & FIELD_PID)
		add_number(s->text, "", task->pid, 5, ' ', s->fields & FIELD_TID ? "/" : " ");
	if (s->fields & FIELD_TID)
		add_number(s->text, "", task->tid, s->fields & FIELD_PID ? -5 : 5, ' ', " ");
	if ((s->fields & FIELD_CPU) && sample->cpu >= 0)
		add_number(s->text, "[", sample->cpu, 3, '0', "] ");
}

static void add_what(struct script *s, const struct sample *sample)
{
	static const char *const modes[SPACE_COUNT] = { "g     ", "G     ", "K     ", "K     ",
							"U     " };
	const struct profile *p = s->profile;
	const struct event *event = profile_event(p, sample->event);
	uint64_t scale = event->unit == UNIT_SAMPLES && event->period_ns ? event->period_ns : 1;
	bool ns = s->choice.nanoseconds;

	if (s->fields & FIELD_MISC)
		add(s->text, modes[profile_frame(p, profile_stack(p, sample->stack)->frame)->space],
		    6);
	if (s->fields & FIELD_TIME) {
		add_number(s->text, "", sample->time / 1000000000, 5, ' ', ".");
		add_number(s->text, "", sample->time % 1000000000 / (ns ? 1 : 1000), ns ? 9 : 6,
			   '0', ": ");
	}
	if (s->fields & FIELD_PERIOD)
		add_number(s->text, "", sample->weight * scale, 10, ' ', " ");
	if (s->fields & FIELD_EVENT)
		add_cached(s, s->events, sample->event, describe_event);
	if (s->fields & FIELD_END)
		g_string_append_printf(s->text, "end:%s ", label_end(sample->end));
}

static void add_stack(struct script *s, uint32_t id)
{
	if (s->choice.hide_call_graph) {
		add(s->text, " ", 1);
		add_cached(s, s->frames, profile_stack(s->profile, id)->frame, describe_frame);
		return;
	}
	for (; id; id = profile_stack(s->profile, id)->callers) {
		add(s->text, "\n\t", 2);
		add_cached(s, s->frames, profile_stack(s->profile, id)->frame, describe_frame);
	}
	add(s->text, "\n", 1);
}

static bool write_text(struct script *s)
{
	bool whole = fwrite(s->text->str, 1, s->text->len, s->out) == s->text->len;

	s->text->len = 0;
	return whole;
}

static int script_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct script *s = (struct script *)sink;

	if (s->fields & TRACE_FIELDS)
		return fail(err, EINVAL, "the field '%s' needs a perf.data; leave it out of -F",
			    field_name(s->fields & TRACE_FIELDS));
	add_who(s, sample);
	add_what(s, sample);
	if (s->fields & FRAME_FIELDS)
		add_stack(s, sample->stack);
	add(s->text, "\n", 1);
	if (s->text->len >= BATCH && !write_text(s))
		return fail_errno(err, "cannot write to standard output");
	return 0;
}

static int script_note(struct sink *sink, const char *line, struct error *err)
{
	notice(((struct script *)sink)->notices, "%s", line);
	return 0;
}

static void text_free(void *text)
{
	if (text)
		g_string_free(text, true);
}

void script_start(struct script *s, const struct profile *profile,
		  const struct field_choice *choice, FILE *out, const struct notices *notices)
{
	*s = (struct script){
		.sink = { .sample = script_sample, .note = script_note },
		.profile = profile,
		.notices = notices,
		.out = out,
		.choice = *choice,
		.fields = fields_chosen(choice, DEFAULT_FIELDS),
		.text = g_string_sized_new(2 * BATCH),
		.frames = g_ptr_array_new_with_free_func(text_free),
		.comms = g_ptr_array_new_with_free_func(text_free),
		.events = g_ptr_array_new_with_free_func(text_free),
	};
}

void script_release(struct script *s)
{
	if (!s->text)
		return;
	write_text(s); /* a failure stays in the stream's error flag */
	text_free(g_steal_pointer(&s->text));
	g_ptr_array_unref(s->frames);
	g_ptr_array_unref(s->comms);
	g_ptr_array_unref(s->events);
}
