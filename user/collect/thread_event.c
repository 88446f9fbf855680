// SPDX-License-Identifier: GPL-2.0
#include "collect/thread_event.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "collect/event.h"

static int explain(const struct collect_options *options, pid_t tid, struct error *err)
{
	if (errno == EACCES || errno == EPERM)
		return fail(
			err, EACCES,
			"no module is loaded, and perf events are refused; run as root, or see \"guestcc doctor\"");
	if (errno == ENOENT || errno == EOPNOTSUPP)
		return fail(
			err, EOPNOTSUPP,
			"this host cannot sample on %s, perhaps for want of a PMU; use -e cpu-clock",
			options->event);
	return fail_errno(err, "cannot open a perf event on thread %d at %u Hz", tid, options->hz);
}

int thread_event_open(struct thread_event *event, const struct collect_options *options, pid_t tid,
		      struct error *err)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.freq = true,
		.sample_freq = options->hz,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	size_t page = getpagesize(), ring = page;
	SCOPED_FD fd = -1;
	int ret = event_parse(options->event, &attr.type, (uint64_t *)&attr.config, err);

	if (ret)
		return ret;
	fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return explain(options, tid, err);
	while (ring < options->hz * sizeof(struct thread_tick) / 2) /* half a second */
		ring *= 2;
	/* The mapping keeps the event alive, so a VMM with many threads costs no descriptors. */
	*event = (struct thread_event){
		mmap(NULL, page + ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), page + ring
	};
	if (event->page != MAP_FAILED)
		return 0;
	event->page = NULL;
	return fail_errno(err, "cannot map a perf ring; raise kernel.perf_event_mlock_kb");
}

/* Records are whole words, so a word never straddles the ring's end. */
static uint64_t word_at(const struct perf_event_mmap_page *page, uint64_t offset)
{
	return *(const uint64_t *)((const char *)page + page->data_offset +
				   offset % page->data_size);
}

bool thread_event_next(struct thread_event *event, struct thread_tick *tick)
{
	struct perf_event_mmap_page *page = event->page;

	/* This acquire and the release below pair with the kernel's in perf_output_put_handle(). */
	while (page->data_tail != __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE)) {
		uint64_t words[sizeof(*tick) / 8] = {};

		for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
			words[i] = word_at(page, page->data_tail + 8 * i);
		memcpy(tick, words, sizeof(*tick));
		__atomic_store_n(&page->data_tail, page->data_tail + tick->header.size,
				 __ATOMIC_RELEASE);
		if (tick->header.type == PERF_RECORD_SAMPLE)
			return true;
		if (tick->header.type == PERF_RECORD_LOST)
			event->lost += words[2];
	}
	return false;
}

void thread_event_release(struct thread_event *event)
{
	if (event->page)
		munmap(event->page, event->size);
	event->page = NULL;
}
