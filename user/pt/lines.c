// SPDX-License-Identifier: GPL-2.0
#include "pt/lines.h"

#include <inttypes.h>

#include "perfdata/meta.h"

#define ADDRESS_CACHE_BITS 15
#define ARENA_MAX (8 << 20) /* then the cache starts again */
#define COPY_STEP 64 /* text is copied in steps of this size, and what is too much overwritten */
#define CHAIN_LINES_MAX 127
#define POWER_COLUMN_WIDTH 34

#define DEFAULT_FIELDS                                                                             \
	(FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | FIELD_EVENT | FIELD_IP | \
	 FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)

struct cached_address {
	uint64_t addr, maps;
	const struct perf_machine *machine;
	uint32_t at; /* in the arena */
	uint32_t len : 24, kind : 8;
};

/* What an event does not record is not printed, unless it is asked for. */
static uint32_t fields_for(const struct field_choice *choice, uint32_t defaults,
			   uint64_t sample_type)
{
	defaults &= sample_type & PERF_SAMPLE_TID ? ~0 : ~FIELD_TID;
	defaults &= sample_type & PERF_SAMPLE_CPU ? ~0 : ~FIELD_CPU;
	defaults &= sample_type & PERF_SAMPLE_TIME ? ~0 : ~FIELD_TIME;
	return fields_chosen(choice, defaults);
}

static void style_trace(struct line_style *style)
{
	const struct perf_session *s = style->session;
	const struct trace_setup *setup = &s->trace.setup;
	struct perf_event_attr attr = setup->event->attr;
	uint64_t type = PERF_SAMPLE_TID | (setup->timeless ? 0 : PERF_SAMPLE_TIME) |
			(setup->per_cpu ? attr.sample_type & PERF_SAMPLE_CPU : 0);
	const bool is_wanted[FLOW_KINDS] = { s->itrace.branches, s->itrace.instructions,
					     s->itrace.transactions, s->itrace.power,
					     s->itrace.power };
	bool is_default = !((style->choice.set | style->choice.cleared) & ~FIELD_FLAGS);

	/* perf has one set of columns for all hardware events, among which it counts ours. */
	for (unsigned int i = 0; i < s->file.events->len; i++)
		if (perf_file_event(&s->file, i)->attr.type == PERF_TYPE_HARDWARE)
			type &= perf_file_event(&s->file, i)->attr.sample_type;
	attr.type = PERF_TYPE_HARDWARE;
	attr.precise_ip = 0;
	attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	style->names[EVENT_BRANCH] = perf_event_default_name(&attr);
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	style->names[EVENT_INSTRUCTION] = perf_event_default_name(&attr);
	style->names[EVENT_TRANSACTION] = g_strdup("transactions");
	style->names[EVENT_PSB] = g_strdup("psb");
	style->names[EVENT_CBR] = g_strdup("cbr");
	for (int kind = 0; kind < FLOW_KINDS; kind++) {
		uint32_t defaults =
			kind >= EVENT_PSB ? DEFAULT_FIELDS & ~FIELD_PERIOD : DEFAULT_FIELDS;

		style->fields[kind] = fields_for(
			&style->choice,
			defaults | (kind == EVENT_BRANCH && is_default ? FIELD_ADDR : 0), type);
		if (is_wanted[kind])
			style->name_width = MAX(style->name_width, (int)strlen(style->names[kind]));
	}
}

void line_style_init(struct line_style *style, struct perf_session *s,
		     const struct field_choice *choice)
{
	*style = (struct line_style){ s, *choice };
	for (unsigned int i = 0; i < s->file.events->len; i++)
		style->name_width =
			MAX(style->name_width, (int)strlen(perf_file_event(&s->file, i)->name));
	if (s->has_trace)
		style_trace(style);
}

void line_style_release(struct line_style *style)
{
	for (int kind = 0; kind < FLOW_KINDS; kind++)
		g_free(style->names[kind]);
}

void lines_release(struct lines *l)
{
	if (!l->addresses)
		return;
	g_free(l->addresses);
	g_free(l->arena);
	g_string_free(l->scratch, true);
	g_string_free(l->head, true);
}

/* Before each line, which may then hold on to the snippets that it gets. */
static inline void begin_line(struct lines *l)
{
	if (l->addresses && l->arena_len < ARENA_MAX)
		return;
	if (!l->addresses) {
		l->arena = g_malloc(2 * ARENA_MAX);
		l->scratch = g_string_new(NULL);
		l->head = g_string_new(NULL);
	}
	g_free(l->addresses);
	l->addresses = g_new0(struct cached_address, 1 << ADDRESS_CACHE_BITS);
	l->arena_len = 0;
}

static __attribute__((noinline)) void make_address(struct lines *l, const struct place *place,
						   struct cached_address *slot)
{
	const size_t len_max = ARENA_MAX / 4;

	columns_address(l->style, place, slot->addr, slot->kind & 1, slot->kind >> 1,
			g_string_truncate(l->scratch, 0));
	slot->at = l->arena_len;
	slot->len = MIN(l->scratch->len, len_max);
	memcpy(l->arena + slot->at, l->scratch->str, slot->len);
	l->arena_len += slot->len;
}

static inline struct snippet address(struct lines *l, const struct place *place, uint64_t addr,
				     bool is_kernel, enum address_form form)
{
	uint64_t maps = perf_maps_serial(is_kernel ? place->machine->modules : place->thread.maps);
	struct cached_address *slot = &l->addresses[(addr + (maps << 20)) * 0x9e3779b97f4a7c15 >>
							    (64 - ADDRESS_CACHE_BITS) ^
						    form];
	unsigned int kind = form << 1 | is_kernel;

	if (slot->addr != addr || slot->maps != maps || slot->machine != place->machine ||
	    slot->kind != kind) {
		*slot = (struct cached_address){ addr, maps, place->machine, .kind = kind };
		make_address(l, place, slot);
	}
	return (struct snippet){ l->arena + slot->at, slot->len };
}

static inline struct snippet flow_address(struct lines *l, const struct place *place, uint64_t addr,
					  enum address_form form)
{
	return address(l, place, addr, addr >= place->kernel_start, form);
}

static inline const char *flags_text(struct lines *l, unsigned int flags)
{
	typeof(l->flags[0]) *slot = &l->flags[flags * 0x9e3779b1 >> 26];

	if (slot->flags != flags + 1) {
		slot->flags = flags + 1;
		columns_flags(flags, slot->text);
	}
	return slot->text;
}

static void append(struct lines *l, struct snippet snippet)
{
	g_string_append_len(l->out, snippet.text, snippet.len);
}

uint64_t lines_time(const struct perf_session *s, const struct flow_event *event)
{
	if (event->kind == EVENT_ERROR && event->count == FLOW_ERROR_LOST)
		return event->to;
	return s->trace.setup.timeless ? 0 : perf_clock_ns(&s->trace.setup.clock, event->tsc);
}

static size_t make_head(struct lines *l, const struct flow_event *event, uint64_t period,
			bool has_chain, GString *out)
{
	const struct line_style *style = l->style;
	struct line_head head = {
		event->place, style->names[event->kind],  lines_time(style->session, event),
		period,	      style->fields[event->kind], .has_chain = has_chain
	};

	return columns_head(style, &head, out);
}

/* The column grows and shrinks in steps, so that what follows it stays in line. */
static void add_indent(struct lines *l, const struct flow_event *event,
		       const struct call_stack *stack)
{
	uint32_t fields = l->style->fields[EVENT_BRANCH];
	bool enters = event->flags & (FLOW_CALL | FLOW_BEGIN);
	uint64_t addr = enters					? event->to :
			event->flags & (FLOW_RETURN | FLOW_END) ? event->from :
								  0;
	int depth = stack->depth + !!(event->flags & FLOW_RETURN), len = 0;

	if (fields & FIELD_DSO && !(fields & (FIELD_IP | FIELD_ADDR))) {
		append(l, flow_address(l, event->place, event->from, ADDRESS_OBJECT));
		g_string_append_c(l->out, '\t');
	}
	if (addr) {
		struct snippet name = flow_address(l, event->place, addr, ADDRESS_FUNCTION);
		size_t start = l->out->len;

		columns_spaces(l->out, 4 * depth);
		append(l, name);
		if (!name.len)
			g_string_append_printf(l->out, "%16" PRIx64, addr);
		len = l->out->len - start;
	}
	if (len > l->indent_width || (len && len < l->indent_width - 52))
		l->indent_width = (len + 4 + 31) & ~31;
	columns_spaces(l->out, l->indent_width - len);
}

static void add_chain_line(struct lines *l, const struct place *place, uint64_t addr,
			   bool is_kernel)
{
	begin_line(l);
	g_string_append_c(l->out, '\t');
	append(l, address(l, place, addr, is_kernel, ADDRESS_IN_CHAIN));
	g_string_append_c(l->out, '\n');
}

/* In perf the mark for each change between kernel and user code takes up an entry. */
static void add_traced_chain(struct lines *l, const struct flow_event *event,
			     const struct call_stack *stack)
{
	int room = l->style->session->itrace.chain;
	uint64_t kernel = event->place->kernel_start, addr = event->from;

	g_string_append_c(l->out, '\n');
	for (uint32_t depth = stack->depth, count = 0; room-- > 0 && count < CHAIN_LINES_MAX;
	     count++) {
		add_chain_line(l, event->place, addr, addr >= kernel);
		if (!depth--)
			break;
		room -= (addr >= kernel) != (stack->calls[depth].resume >= kernel);
		addr = stack->calls[depth].resume;
	}
}

static void add_power(struct lines *l, const struct flow_event *event)
{
	const struct trace_setup *setup = &l->style->session->trace.setup;
	size_t start = l->out->len;

	if (event->kind == EVENT_PSB) {
		g_string_append_printf(l->out, " psb offs: %#" PRIx64, event->to);
	} else {
		uint64_t khz = setup->base_ratio && setup->clock.mult ?
				       (1000000ULL << setup->clock.shift) / setup->clock.mult :
				       0;
		uint64_t bus_mhz = khz ? (khz / setup->base_ratio + 500) / 1000 : 0;

		g_string_append_printf(l->out, " cbr: %2u freq: %4" PRIu64 " MHz ", event->count,
				       event->count * bus_mhz);
		if (setup->base_ratio)
			g_string_append_printf(l->out, "(%3u%%) ",
					       (1000 * event->count / setup->base_ratio + 5) / 10);
	}
	columns_spaces(l->out, POWER_COLUMN_WIDTH - (l->out->len - start));
}

void lines_add_event(struct lines *l, const struct flow_event *event, uint64_t count,
		     const struct call_stack *stack)
{
	const struct line_style *style = l->style;
	bool is_branch = event->kind == EVENT_BRANCH, has_chain;
	uint32_t fields;

	if (event->kind == EVENT_ERROR) {
		columns_error(style, event, l->out);
		return;
	}
	fields = style->fields[event->kind];
	has_chain = !is_branch && stack && style->session->itrace.chain && fields & FIELD_IP &&
		    !style->choice.hide_call_graph;
	begin_line(l);
	make_head(l, event, event->kind == EVENT_INSTRUCTION ? count : 1, has_chain, l->out);
	if (fields & FIELD_FLAGS)
		g_string_append_len(l->out, flags_text(l, event->flags), FLAGS_TEXT_SIZE);
	if (is_branch && fields & FIELD_CALLINDENT)
		add_indent(l, event, stack);
	if (event->kind >= EVENT_PSB && !style->choice.exact)
		add_power(l, event);
	if (!is_branch && fields & FIELD_ADDR)
		g_string_append_printf(l->out, "%16" PRIx64,
				       event->kind < EVENT_PSB ? event->to : 0);
	if (has_chain) {
		add_traced_chain(l, event, stack);
	} else if (fields & FIELD_IP) {
		g_string_append_c(l->out, ' ');
		append(l, flow_address(l, event->place, event->from, ADDRESS_PLAIN));
	}
	if (is_branch && fields & FIELD_ADDR) {
		g_string_append(l->out, " => ");
		append(l, flow_address(l, event->place, event->to, ADDRESS_PLAIN));
	}
	if (fields & (FIELD_INSN | FIELD_INSNLEN))
		columns_instruction(style, event, l->out);
	g_string_append_c(l->out, '\n');
}

static inline char *copy(char *to, struct snippet from)
{
	size_t done = 0;

	do
		memcpy(to + done, from.text + done, COPY_STEP);
	while ((done += COPY_STEP) < from.len);
	return to + from.len;
}

static void reserve(GString *text, size_t more)
{
	size_t len = text->len;

	g_string_truncate(g_string_set_size(text, len + more), len);
}

/* With CYC packets the time changes every few lines, but only in its last digits. */
static void update_head(struct lines *l, const struct flow_event *event)
{
	uint64_t time = lines_time(l->style->session, event);

	if (event->place != l->head_place || time / NS_PER_SECOND != l->head_second) {
		l->head_fraction = make_head(l, event, 1, false, g_string_truncate(l->head, 0));
		reserve(l->head, COPY_STEP);
	} else if (l->head_fraction) {
		columns_fraction(l->style, time, l->head->str + l->head_fraction);
	}
	l->head_place = event->place;
	l->head_tsc = event->tsc;
	l->head_second = time / NS_PER_SECOND;
}

/* Writes what lines_add_event() would, for a branch with both of its ends. */
static inline void add_plain_branch(struct lines *l, const struct flow_event *event, bool has_flags)
{
	struct snippet from, to;
	GString *out = l->out;
	size_t need;
	char *at;

	begin_line(l);
	if (event->place != l->head_place || event->tsc != l->head_tsc)
		update_head(l, event);
	from = flow_address(l, event->place, event->from, ADDRESS_PLAIN);
	to = flow_address(l, event->place, event->to, ADDRESS_PLAIN);
	need = l->head->len + from.len + to.len + 2 * COPY_STEP;
	if (out->allocated_len - out->len < need)
		reserve(out, need);
	at = copy(out->str + out->len, (struct snippet){ l->head->str, l->head->len });
	if (has_flags)
		at = mempcpy(at, flags_text(l, event->flags), FLAGS_TEXT_SIZE);
	*at++ = ' ';
	at = copy(mempcpy(copy(at, from), " => ", 4), to);
	*at++ = '\n';
	out->len = at - out->str;
}

void lines_add_events(struct lines *l, const struct flow_event *events, size_t count)
{
	const uint32_t ends = FIELD_IP | FIELD_ADDR, fields = l->style->fields[EVENT_BRANCH];
	bool is_plain = (fields & (ends | FIELD_INSN | FIELD_INSNLEN)) == ends;

	for (const struct flow_event *event = events; event < events + count; event++) {
		if (is_plain && event->kind == EVENT_BRANCH)
			add_plain_branch(l, event, fields & FIELD_FLAGS);
		else
			lines_add_event(l, event, event->count, NULL);
	}
}

static void add_recorded_chain(struct lines *l, const struct perf_record *record,
			       const struct place *place)
{
	struct chain_entry entry = { .is_kernel =
					     perf_cpumode_is_kernel(perf_record_cpumode(record)) };
	struct cursor chain = record->chain;
	struct place other = {};

	g_string_append_c(l->out, '\n');
	for (int count = 0; count < CHAIN_LINES_MAX && perf_session_next_in_chain(&chain, &entry);
	     count++) {
		bool is_other = !record->machine_pid && entry.in_guest != place_is_guest(place);

		if (is_other && !other.machine)
			other = perf_session_other_side(l->style->session, record, place);
		add_chain_line(l, is_other ? &other : place, entry.addr, entry.is_kernel);
	}
}

void lines_add_sample(struct lines *l, const struct perf_record *record, const struct place *place)
{
	const struct line_style *style = l->style;
	uint64_t type = record->event->attr.sample_type;
	uint32_t fields = fields_for(&style->choice, DEFAULT_FIELDS, type);
	struct line_head head = { place,
				  record->event->name,
				  record->at.time,
				  record->period,
				  fields,
				  record->raw.misc,
				  type & PERF_SAMPLE_CALLCHAIN && fields & FIELD_IP &&
					  !style->choice.hide_call_graph };

	begin_line(l);
	columns_head(style, &head, l->out);
	if (fields & FIELD_FLAGS)
		g_string_append_len(l->out, flags_text(l, 0), FLAGS_TEXT_SIZE);
	if (fields & FIELD_ADDR)
		g_string_append_printf(l->out, "%16" PRIx64, record->addr);
	if (head.has_chain) {
		add_recorded_chain(l, record, place);
	} else if (fields & FIELD_IP) {
		g_string_append_c(l->out, ' ');
		append(l,
		       address(l, place, record->ip,
			       perf_cpumode_is_kernel(perf_record_cpumode(record)), ADDRESS_PLAIN));
	}
	g_string_append_c(l->out, '\n');
}
