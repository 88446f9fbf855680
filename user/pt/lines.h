/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lines of "perf script", column for column. A trace repeats few addresses very often, so the
 * text of each is made once and then copied.
 */
#ifndef PT_LINES_H
#define PT_LINES_H

#include "profile/fields.h"
#include "pt/session.h"
#include "pt/stacks.h"

#define FLOW_KINDS (EVENT_CBR + 1) /* that make a sample's line */
#define NS_PER_SECOND 1000000000
#define FLAGS_TEXT_SIZE 24

/* Read only, once made. */
struct line_style {
	struct perf_session *session;
	struct field_choice choice;
	char *names[FLOW_KINDS];
	uint32_t fields[FLOW_KINDS];
	int name_width, dso_width;
};

struct snippet {
	const char *text; /* readable for a little past its end */
	size_t len;
};

/* One for each thread. Zeroed, but for @style, means empty. */
struct lines {
	const struct line_style *style;
	GString *out; /* the caller's */
	struct cached_address *addresses;
	char *arena;
	size_t arena_len;
	GString *scratch, *head;
	const struct place *head_place; /* @head starts a branch's line for this place and time */
	uint64_t head_tsc, head_second;
	size_t head_fraction;
	struct {
		uint32_t flags;
		char text[FLAGS_TEXT_SIZE];
	} flags[64];
	int indent_width;
};

void line_style_init(struct line_style *style, struct perf_session *session,
		     const struct field_choice *choice);
void line_style_release(struct line_style *style);

/* @count is the period of an instruction. @stack is needed for call chains and for callindent. */
void lines_add_event(struct lines *lines, const struct flow_event *event, uint64_t count,
		     const struct call_stack *stack);
/* As many calls of the above without a stack, but faster. */
void lines_add_events(struct lines *lines, const struct flow_event *events, size_t count);
void lines_add_sample(struct lines *lines, const struct perf_record *record,
		      const struct place *place);
void lines_release(struct lines *lines);

/* The time that @event's line shows. */
uint64_t lines_time(const struct perf_session *session, const struct flow_event *event);

/* From columns.c, for lines.c. */

enum address_form {
	ADDRESS_PLAIN,
	ADDRESS_IN_CHAIN, /* shows the offset in the file */
	ADDRESS_FUNCTION, /* only the function's name, or nothing */
	ADDRESS_OBJECT, /* only the file, in brackets */
};

struct line_head {
	const struct place *place;
	const char *event;
	uint64_t time, period;
	uint32_t fields;
	uint16_t misc;
	bool has_chain;
};

void columns_spaces(GString *out, int count);
/* Returns where in @out the fraction of the second is, or 0. */
size_t columns_head(const struct line_style *style, const struct line_head *head, GString *out);
void columns_fraction(const struct line_style *style, uint64_t time, char *digits);
void columns_flags(unsigned int flags, char text[FLAGS_TEXT_SIZE]);
void columns_address(const struct line_style *style, const struct place *place, uint64_t addr,
		     bool is_kernel, enum address_form form, GString *out);
void columns_instruction(const struct line_style *style, const struct flow_event *event,
			 GString *out);
void columns_error(const struct line_style *style, const struct flow_event *event, GString *out);

#endif
