// SPDX-License-Identifier: GPL-2.0
#include "pt/script.h"

#include <inttypes.h>

#include "base/io.h"
#include "base/scoped.h"
#include "pt/lines.h"
#include "pt/samples.h"

#define PAGE_EVENTS 2048
#define DIRECT_TEXT_MAX (128 << 10)
#define CALL_TRACE_DSO_WIDTH 50

/* Events that become text in one job. */
struct page {
	struct job job;
	struct printer *printer;
	size_t count;
	struct flow_event events[PAGE_EVENTS];
	GString *text;
};

/* What the filter feeds. */
struct verdict {
	struct sink sink;
	bool passed;
};

struct printer {
	struct perf_session *session;
	int fd;
	struct line_style style;
	struct lines lines[POOL_THREADS_MAX];
	struct page *pages; /* a ring */
	unsigned int page_count, current, pending;
	GString *direct; /* lines made on this thread; they come after the pending pages */

	unsigned int branch_mask;
	bool needs_stacks;
	struct stacks stacks;
	uint64_t *rests; /* for each queue, instructions that its next sample is to count */

	struct sink *filter; /* NULL if all passes */
	struct verdict verdict;
	struct profile profile; /* for the filter to look at */
};

static int write_text(int fd, GString *text, struct error *err)
{
	if (write_full(fd, text->str, text->len))
		return fail_errno(err, "cannot write the output");
	g_string_truncate(text, 0);
	return 0;
}

static void format_page(struct job *job, unsigned int thread)
{
	struct page *page = (struct page *)job;
	struct lines *lines = &page->printer->lines[thread];

	lines->out = page->text;
	lines_add_events(lines, page->events, page->count);
}

static int write_oldest_page(struct printer *p, struct error *err)
{
	struct page *page = &p->pages[(p->current + p->page_count - p->pending--) % p->page_count];

	pool_wait(&p->session->pool, &page->job);
	page->count = 0;
	return write_text(p->fd, page->text, err);
}

static int turn_page(struct printer *p, struct error *err)
{
	pool_submit(&p->session->pool, &p->pages[p->current].job);
	p->current = (p->current + 1) % p->page_count;
	return ++p->pending == p->page_count ? write_oldest_page(p, err) : 0;
}

static int write_pages(struct printer *p, struct error *err)
{
	int ret = p->pages[p->current].count ? turn_page(p, err) : 0;

	while (!ret && p->pending)
		ret = write_oldest_page(p, err);
	return ret;
}

/* Makes way for a line that is made here and now. */
static int begin_direct(struct printer *p, struct error *err)
{
	int ret = write_pages(p, err);

	p->lines[0].out = p->direct;
	return ret || p->direct->len < DIRECT_TEXT_MAX ? ret : write_text(p->fd, p->direct, err);
}

static int note_passed(struct sink *sink, const struct sample *sample, struct error *err)
{
	((struct verdict *)sink)->passed = true;
	return 0;
}

static bool passes(struct printer *p, const struct place *place, uint64_t time, const char *name)
{
	struct event event = { profile_add_string(&p->profile, name) };
	struct sample sample = { time, 1, profile_add_event(&p->profile, &event) };
	struct error never;

	samples_set_place(&sample, p->session, &p->profile, place);
	p->verdict.passed = false;
	p->filter->sample(p->filter, &sample, &never);
	return p->verdict.passed;
}

static int take_sample(void *ctx, const struct perf_record *record, const struct place *place,
		       struct error *err)
{
	struct printer *p = ctx;
	int ret;

	if (record->raw.type != PERF_RECORD_SAMPLE ||
	    (p->filter && !passes(p, place, record->at.time, record->event->name)))
		return 0;
	ret = begin_direct(p, err);
	if (!ret)
		lines_add_sample(&p->lines[0], record, place);
	return ret;
}

static bool is_asked_for(struct printer *p, const struct flow_event *event)
{
	const struct itrace *itrace = &p->session->itrace;

	switch (event->kind) {
	case EVENT_BRANCH:
		return event->flags & p->branch_mask;
	case EVENT_INSTRUCTION:
		return itrace->instructions;
	case EVENT_TRANSACTION:
		return itrace->transactions;
	case EVENT_PSB:
	case EVENT_CBR:
		return itrace->power;
	case EVENT_ERROR:
		return perf_session_note_error(p->session, event);
	}
	return false;
}

static int take_event(struct printer *p, uint64_t *rest, const struct flow_event *event,
		      struct error *err)
{
	uint64_t count = event->count;
	struct page *page = &p->pages[p->current];
	int ret;

	if (p->needs_stacks)
		stacks_follow(&p->stacks, event);
	if (event->kind == EVENT_REST || event->kind == EVENT_INSTRUCTION) {
		count += *rest;
		*rest = event->kind == EVENT_REST ? count : 0;
	}
	if (!is_asked_for(p, event) ||
	    (p->filter && !passes(p, event->place, lines_time(p->session, event),
				  p->style.names[MIN(event->kind, FLOW_KINDS - 1)])))
		return 0;
	if (p->needs_stacks || count > UINT32_MAX) {
		ret = begin_direct(p, err);
		lines_add_event(&p->lines[0], event, count, stacks_find(&p->stacks, event->place));
		return ret;
	}
	ret = p->direct->len ? write_text(p->fd, p->direct, err) : 0;
	page->events[page->count] = *event;
	page->events[page->count++].count = count;
	return ret || page->count < PAGE_EVENTS ? ret : turn_page(p, err);
}

/* Copies a run of branches that need no more than that, and returns how many it has dealt with. */
static size_t take_branches(struct printer *p, const struct flow_event *events, size_t count)
{
	struct page *page = &p->pages[p->current];
	struct flow_event *to = page->events + page->count;
	unsigned int mask = p->branch_mask;
	size_t done = 0;

	if (p->needs_stacks || p->filter || p->direct->len)
		return 0;
	for (count = MIN(count, PAGE_EVENTS - 1 - page->count);
	     done < count && events[done].kind == EVENT_BRANCH; done++) {
		*to = events[done];
		to += !!(events[done].flags & mask);
	}
	page->count = to - page->events;
	return done;
}

static int take_flow(void *ctx, unsigned int queue, const struct flow_event *events, size_t count,
		     struct error *err)
{
	struct printer *p = ctx;
	int ret = 0;

	for (size_t i = 0; !ret && (i += take_branches(p, events + i, count - i)) < count; i++)
		ret = take_event(p, &p->rests[queue], &events[i], err);
	return ret;
}

static void choose_events(struct itrace *itrace, struct field_choice *fields, bool call_trace)
{
	if (call_trace) {
		fields->cleared |=
			(FIELD_IP | FIELD_ADDR | FIELD_EVENT | FIELD_PERIOD) & ~fields->set;
		fields->set |= FIELD_CALLINDENT;
		fields->nanoseconds = true;
	}
	if (itrace->chain && fields->exact)
		fields->set |= (FIELD_IP | FIELD_SYM) & ~fields->cleared;
	if (call_trace || !itrace->is_set) {
		itrace->branches = itrace->calls = itrace->errors = itrace->power = true;
		itrace->transactions |= !call_trace;
	}
}

static enum flow_detail choose_branches(struct printer *p)
{
	const struct itrace *itrace = &p->session->itrace;

	p->needs_stacks = itrace->chain || p->style.fields[EVENT_BRANCH] & FIELD_CALLINDENT;
	if (!itrace->branches)
		return p->needs_stacks ? DETAIL_STACKS : DETAIL_NONE;
	p->branch_mask = (itrace->calls ? FLOW_CALL | FLOW_ASYNC | FLOW_END : 0) |
			 (itrace->returns ? FLOW_RETURN | FLOW_BEGIN : 0);
	if (p->branch_mask)
		return DETAIL_CALLS;
	p->branch_mask = FLOW_BRANCH;
	return DETAIL_BRANCHES;
}

static void printer_init(struct printer *p, const struct script_options *options)
{
	struct perf_session *s = p->session;
	struct field_choice fields = options->fields;

	choose_events(&s->itrace, &fields, options->call_trace);
	line_style_init(&p->style, s, &fields);
	p->style.dso_width = options->call_trace ? CALL_TRACE_DSO_WIDTH : 0;
	for (unsigned int i = 0; i < POOL_THREADS_MAX; i++)
		p->lines[i].style = &p->style;
	p->page_count = s->pool.thread_count > 1 ? 4 * s->pool.thread_count : 1;
	p->pages = g_new0(struct page, p->page_count);
	for (unsigned int i = 0; i < p->page_count; i++) {
		p->pages[i].job.run = format_page;
		p->pages[i].printer = p;
		p->pages[i].text = g_string_new(NULL);
	}
	p->direct = g_string_new(NULL);
	p->rests = g_new0(uint64_t, s->has_trace ? s->trace.queues->len : 0);
	p->verdict.sink.sample = note_passed;
	p->filter = filter_attach(options->filter, &p->profile, &p->verdict.sink);
	if (p->filter == &p->verdict.sink)
		p->filter = NULL;
}

static void printer_release(struct printer *p)
{
	for (unsigned int i = 0; i < p->page_count; i++) {
		pool_cancel(&p->session->pool, &p->pages[i].job);
		g_string_free(p->pages[i].text, true);
	}
	for (unsigned int i = 0; i < POOL_THREADS_MAX; i++)
		lines_release(&p->lines[i]);
	g_free(p->pages);
	g_free(p->rests);
	g_string_free(p->direct, true);
	line_style_release(&p->style);
	stacks_release(&p->stacks);
	profile_release(&p->profile);
}

static int list_chunk(struct scan *scan, GString *text, int fd, struct error *err)
{
	struct packet packet;
	int ret = 0;

	while (!ret && (lexer_next(&scan->lexer, &packet), packet.type != PACKET_END)) {
		g_string_append_printf(text, "%08" PRIx64 ": ", scan_pos(scan, packet.at));
		packet_describe(&packet, text);
		g_string_append_c(text, '\n');
		if (text->len > DIRECT_TEXT_MAX)
			ret = write_text(fd, text, err);
	}
	return ret;
}

static int list_packets(struct perf_session *s, int fd, struct error *err)
{
	g_autoptr(GString) text = g_string_new(NULL);
	SCOPED(scan) scan = {};
	int ret = 0;

	if (!s->has_trace)
		return fail(err, ENODATA, "%s has no Intel PT trace", s->file.name);
	for (unsigned int q = 0; !ret && q < s->trace.queues->len; q++) {
		const struct trace_queue *queue = trace_queue(&s->trace, q);

		g_string_append_printf(text, "# idx %d cpu %d tid %d\n", queue->idx, queue->cpu,
				       queue->tid);
		for (unsigned int i = 0; !ret && i < queue->chunks->len; i++) {
			const struct trace_chunk *chunk = trace_chunk(queue, i);

			if (!scan_open(&scan, &s->trace, queue, chunk->start, chunk->end))
				return trace_unreadable(&s->trace, err);
			ret = list_chunk(&scan, text, fd, err);
		}
	}
	return ret ?: write_text(fd, text, err);
}

int perf_session_script(struct perf_session *s, const struct script_options *options,
			struct error *err)
{
	SCOPED(printer) p = { s, options->fd };
	struct session_consumer consumer = { &p, .sample = take_sample, .flow = take_flow };
	int ret;

	printer_init(&p, options);
	if (options->packets)
		return list_packets(s, p.fd, err);
	consumer.detail = choose_branches(&p);
	ret = perf_session_run(s, &consumer, err);
	if (ret && ret != -EBADMSG)
		return ret;
	return write_pages(&p, err) ?: write_text(p.fd, p.direct, err) ?: ret;
}
