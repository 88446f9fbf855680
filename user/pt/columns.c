// SPDX-License-Identifier: GPL-2.0
#include "pt/lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile/label.h"
#include "symbols/demangle.h"

void columns_spaces(GString *out, int count)
{
	while (count-- > 0)
		g_string_append_c(out, ' ');
}

/* As "%*s", of a name from the file. */
static void append_name(GString *out, const char *name, int width)
{
	g_autofree char *printable = NULL;
	const char *at = name;

	while (g_ascii_isprint(*at))
		at++;
	if (*at)
		name = printable = label_printable(name);
	columns_spaces(out, width - (int)strlen(name));
	g_string_append(out, name);
	columns_spaces(out, -width - (int)strlen(name));
}

/* As "%*d" or "%0*d", which would take most of a line's time. */
static void append_number(GString *out, int64_t value, int width, char pad)
{
	char digits[24], *at = digits + sizeof(digits);
	uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;

	do
		*--at = '0' + left % 10;
	while (left /= 10);
	while (pad == '0' && digits + sizeof(digits) - at < width - (value < 0))
		*--at = '0';
	if (value < 0)
		*--at = '-';
	while (digits + sizeof(digits) - at < width)
		*--at = ' ';
	g_string_append_len(out, at, digits + sizeof(digits) - at);
	columns_spaces(out, -width - (int)(digits + sizeof(digits) - at));
}

static void append_thread(const struct line_head *head, GString *out)
{
	const struct perf_thread *thread = &head->place->thread;
	char unnamed[16];

	if (head->fields & FIELD_COMM) {
		if (!thread->comm)
			snprintf(unnamed, sizeof(unnamed), ":%d", thread->tid);
		append_name(out, thread->comm ?: unnamed, head->has_chain ? 0 : 16);
		g_string_append_c(out, ' ');
	}
	if (head->fields & FIELD_PID) {
		append_number(out, thread->pid, 5, ' ');
		g_string_append_c(out, head->fields & FIELD_TID ? '/' : ' ');
	}
	if (head->fields & FIELD_TID) {
		append_number(out, thread->tid, head->fields & FIELD_PID ? -5 : 5, ' ');
		g_string_append_c(out, ' ');
	}
}

/* perf tests the modes as if they were bits, so that a guest's user mode reads "KGg". */
static void append_misc(uint16_t misc, GString *out)
{
	size_t start = out->len;

	for (unsigned int mode = 1; mode <= PERF_RECORD_MISC_GUEST_USER; mode++)
		if ((misc & mode) == mode)
			g_string_append_c(out, "KUHGg"[mode - 1]);
	columns_spaces(out, 6 - (out->len - start));
}

void columns_fraction(const struct line_style *style, uint64_t time, char *digits)
{
	uint32_t left = time % NS_PER_SECOND;

	if (!style->choice.nanoseconds)
		left /= 1000;
	for (int i = style->choice.nanoseconds ? 9 : 6; i--; left /= 10)
		digits[i] = '0' + left % 10;
}

static size_t append_time(const struct line_style *style, uint64_t time, GString *out)
{
	size_t fraction;

	append_number(out, time / NS_PER_SECOND, 5, ' ');
	fraction = out->len + 1;
	g_string_append(out, style->choice.nanoseconds ? ".123456789: " : ".123456: ");
	columns_fraction(style, time, out->str + fraction);
	return fraction;
}

size_t columns_head(const struct line_style *style, const struct line_head *head, GString *out)
{
	const struct place *place = head->place;
	size_t fraction = 0;

	if (place->is_guest_thread && head->fields & FIELD_MACHINE_PID)
		g_string_append_printf(out, "VM:%5d ", place->machine->pid);
	if (place->is_guest_thread && head->fields & FIELD_VCPU)
		g_string_append_printf(out, "VCPU:%03d ", place->vcpu);
	append_thread(head, out);
	if (head->fields & FIELD_CPU) {
		g_string_append_c(out, '[');
		append_number(out, place->cpu, 3, '0');
		g_string_append(out, "] ");
	}
	if (head->fields & FIELD_MISC)
		append_misc(head->misc, out);
	if (head->fields & FIELD_TIME)
		fraction = append_time(style, head->time, out);
	if (head->fields & FIELD_PERIOD) {
		append_number(out, head->period, 10, ' ');
		g_string_append_c(out, ' ');
	}
	if (head->fields & FIELD_EVENT) {
		append_name(out, head->event, style->name_width);
		g_string_append(out, ": ");
	}
	return fraction;
}

static const char *flags_name(unsigned int flags)
{
	static const struct {
		unsigned int flags;
		const char *name;
	} names[] = {
		{ 0, "jmp" },
		{ FLOW_CONDITIONAL, "jcc" },
		{ FLOW_CALL, "call" },
		{ FLOW_RETURN, "return" },
		{ FLOW_CALL | FLOW_SYSCALL, "syscall" },
		{ FLOW_RETURN | FLOW_SYSCALL, "sysret" },
		{ FLOW_CALL | FLOW_INTERRUPT, "int" },
		{ FLOW_CALL | FLOW_INTERRUPT | FLOW_ASYNC, "hw int" },
		{ FLOW_RETURN | FLOW_INTERRUPT, "iret" },
		{ FLOW_CALL | FLOW_VM_ENTRY, "vmentry" },
		{ FLOW_CALL | FLOW_VM_EXIT | FLOW_ASYNC, "vmexit" },
		{ FLOW_ASYNC, "async" },
		{ FLOW_TX_ABORT, "tx abrt" },
		{ FLOW_BEGIN, "tr strt" },
		{ FLOW_END, "tr end" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if ((names[i].flags | FLOW_BRANCH) == (flags & ~FLOW_IN_TX))
			return names[i].name;
	return NULL;
}

void columns_flags(unsigned int flags, char text[FLAGS_TEXT_SIZE])
{
	unsigned int edge = flags & FLOW_BEGIN ?: flags & FLOW_END;
	const char *name = flags_name(flags), *inner = flags_name(flags & ~edge);
	g_autoptr(GString) column = g_string_new("  ");

	if (name || inner)
		g_string_append_printf(column, "%-8s%-7s",
				       name			  ?:
					       edge == FLOW_BEGIN ? "tr strt" :
								    "tr end",
				       name ? "" : inner);
	if (name || inner)
		g_string_append_printf(column, "%6s", flags & FLOW_IN_TX ? "(x)" : "");
	for (unsigned int bit = 0; !name && !inner && FLOW_FLAG_LETTERS[bit]; bit++)
		if (flags >> bit & 1)
			g_string_append_c(column, FLOW_FLAG_LETTERS[bit]);
	columns_spaces(column, FLAGS_TEXT_SIZE - column->len);
	memcpy(text, column->str, FLAGS_TEXT_SIZE);
}

static void append_object(const struct line_style *style, const struct perf_location *at,
			  GString *out)
{
	size_t start = g_string_append_c(out, '(')->len;

	append_name(out, at->object ?: "[unknown]", -style->dso_width);
	if (style->dso_width)
		g_string_truncate(out, start + style->dso_width);
	g_string_append_c(out, ')');
}

void columns_address(const struct line_style *style, const struct place *place, uint64_t addr,
		     bool is_kernel, enum address_form form, GString *out)
{
	uint32_t fields = fields_chosen(&style->choice, FIELD_SYM | FIELD_SYMOFF | FIELD_DSO);
	char demangled[DEMANGLED_MAX];
	struct perf_location at;

	place_locate(&style->session->images, place, is_kernel, addr, &at);
	if (form == ADDRESS_OBJECT)
		append_object(style, &at, out);
	if (form == ADDRESS_FUNCTION && at.function)
		append_name(out, demangle(at.function, demangled), 0);
	if (form == ADDRESS_OBJECT || form == ADDRESS_FUNCTION)
		return;
	g_string_append_printf(out, "%16" PRIx64, form == ADDRESS_IN_CHAIN ? at.offset : addr);
	if (fields & FIELD_SYM) {
		g_string_append_c(out, ' ');
		append_name(out, at.function ? demangle(at.function, demangled) : "[unknown]", 0);
		if (at.function && fields & FIELD_SYMOFF)
			g_string_append_printf(out, "+0x%" PRIx64, at.function_offset);
	}
	if (fields & FIELD_DSO)
		append_object(style, &at, g_string_append_c(out, ' '));
}

void columns_instruction(const struct line_style *style, const struct flow_event *event,
			 GString *out)
{
	uint32_t fields = style->fields[event->kind];
	const struct place *place = event->place;
	bool is_kernel = event->from >= place->kernel_start;
	const struct perf_map *map =
		is_kernel ? NULL : perf_maps_find(place->thread.maps, event->from);
	uint8_t bytes[INSTRUCTION_SIZE_MAX];
	size_t len = event->from ? event->len : 0;

	if (fields & FIELD_INSNLEN)
		g_string_append_printf(out, " ilen: %zu", len);
	if (!(fields & FIELD_INSN) || !len || (!map && !is_kernel))
		return;
	len = MIN(len, code_at(&style->session->images, map ? map->dso : &place->machine->kernel,
			       event->from - (map ? map->bias : 0),
			       places_time(&style->session->trace.setup, event->tsc), bytes,
			       &(uint32_t){ 0 }));
	g_string_append(out, " insn:");
	for (size_t i = 0; i < len; i++)
		g_string_append_printf(out, " %02x", bytes[i]);
}

void columns_error(const struct line_style *style, const struct flow_event *event, GString *out)
{
	static const char *const messages[] = {
		[FLOW_ERROR_BAD_PACKET] = "Bad packet",
		[FLOW_ERROR_NO_CODE] = "Failed to get instruction",
		[FLOW_ERROR_MISMATCH] = "Trace doesn't match instruction",
		[FLOW_ERROR_OVERFLOW] = "Overflow packet",
		[FLOW_ERROR_LOST] = "Lost trace data",
		[FLOW_ERROR_LOOP] = "Never-ending loop",
	};
	const struct place *place = event->place;
	uint64_t time = lines_time(style->session, event);

	g_string_append_printf(out, " instruction trace error type 1 time %" PRIu64,
			       time / NS_PER_SECOND);
	if (time)
		g_string_append_printf(out, ".%09" PRIu64, time % NS_PER_SECOND);
	if (place_is_guest(place))
		g_string_append_printf(out, " machine_pid %d vcpu %d", place->machine->pid,
				       place->vcpu);
	g_string_append_printf(out, " cpu %d pid %d tid %d ip %#" PRIx64 " code %u: %s\n",
			       place->cpu, place->thread.pid, place->thread.tid, event->from,
			       event->count, messages[event->count]);
}
