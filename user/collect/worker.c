// SPDX-License-Identifier: GPL-2.0
#include "collect/worker.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "collect/account.h"
#include "collect/event.h"
#include "collect/sandbox.h"

#define BEAT_NS (NS_PER_SECOND / 10)

/* Samples that may wait while the worker is busy. */
#define QUEUE_BYTES (4U << 20)
#define QUEUE_BYTES_WITH_COPIES (48U << 20)

uint64_t worker_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static int ask_for_file(struct opener *opener, const struct open_request *wanted,
			struct open_reply *answer)
{
	struct reply reply;
	int fd = channel_ask(((struct worker *)opener)->requests,
			     &(struct request){ REQUEST_FILE, .open = *wanted }, &reply);

	*answer = reply.open;
	return fd;
}

/* A sink that cannot take the line will fail again at its next flush. */
static void say(void *ctx, const char *line)
{
	struct worker *worker = ctx;
	struct sink *sink = worker->client->sink;
	struct error ignored;

	notice(worker->options->notices, "%s", line);
	if (sink->note)
		sink->note(sink, line, &ignored);
}

int worker_prepare(struct worker *worker, const struct collect_options *options,
		   struct collect_client *client, struct error *err)
{
	static const struct name_options no_names;
	struct utsname host;
	uint64_t config;
	uint32_t type;
	int ret = event_parse(options->event, &type, &config, err) ?:
			  names_load(&worker->names, options->names ?: &no_names, options->notices,
				     err);

	if (ret)
		return ret;
	uname(&host);
	worker->options = options;
	worker->client = client;
	worker->opener.open = ask_for_file;
	worker->notices = (struct notices){ say, worker };
	worker->machine = strcmp(host.machine, "aarch64") ? MACHINE_X86 : MACHINE_ARM64;
	worker->event.period_ns = type == PERF_TYPE_SOFTWARE ? NS_PER_SECOND / options->hz : 0;
	worker->stop_at = UINT64_MAX;
	return 0;
}

void worker_release(struct worker *worker)
{
	names_release(&worker->names);
	profile_release(&worker->profile);
}

static struct session *session_at(struct worker *worker, guint i)
{
	return worker->drain.sessions->pdata[i];
}

/* Frees the VMs of @session that no thread runs any more, or with @all every one. */
static void free_vms(struct worker *worker, struct session *session, bool all)
{
	for (guint i = worker->vms->len; i--;) {
		struct collected_vm *vm = worker->vms->pdata[i];

		if (vm->session == session &&
		    (all || MAX(vm->listed_at, vm->now) + NS_PER_SECOND < session->listed_at))
			vm_free(g_ptr_array_steal_index(worker->vms, i));
	}
}

static int end_session(struct worker *worker, struct session *session, struct error *err)
{
	int ret = accounts_update(worker, session, true, err) ?: worker_take_samples(worker, err);

	drain_remove(&worker->drain, session);
	ret = ret ?: worker_take_samples(worker, err);
	if (ret)
		return ret;
	free_vms(worker, session, true);
	session_close(session);
	return 0;
}

/* Returns 1 when told to stop. */
static int take_order(struct worker *worker, struct error *err)
{
	struct session *session;
	struct order order;
	int fd;

	if (!channel_receive(worker->orders, &order, sizeof(order), &fd) ||
	    order.kind == ORDER_STOP)
		return 1;
	if (order.kind == ORDER_ENDED) {
		for (guint i = 0; i < worker->drain.sessions->len; i++)
			if (session_at(worker, i)->vmm.pid == order.vmm.pid)
				return end_session(worker, session_at(worker, i), err);
		return 0;
	}
	session = session_open(fd, &order.vmm, &order.attach, err);
	if (!session)
		return -ENOMEM;
	session->listed_at = order.attached_at;
	drain_add(&worker->drain, session);
	return accounts_update(worker, session, false, err);
}

/* Waits for samples, an order or @until. Returns as take_order(). */
static int wait_until(struct worker *worker, uint64_t until, struct error *err)
{
	guint count = worker->drain.sessions->len;
	g_autofree struct pollfd *fds = g_new(struct pollfd, count + 1);
	uint64_t now = worker_clock();
	int ret = 0;

	for (guint i = 0; i < count; i++)
		fds[i] = (struct pollfd){ session_at(worker, i)->fd, POLLIN };
	fds[count] = (struct pollfd){ worker->orders, POLLIN };
	poll(fds, count + 1, until > now ? (until - now + 999999) / 1000000 : 0);
	while (!ret && fds[count].revents) {
		ret = take_order(worker, err);
		poll(&fds[count], 1, 0);
	}
	return ret;
}

/* What is done ten times a second. Returns 1 if the client has had enough. */
static int beat(struct worker *worker, struct error *err)
{
	struct collect_client *client = worker->client;
	bool report = worker->now - worker->reported_at >= NS_PER_SECOND;
	int ret = 0;

	if (report)
		worker->reported_at = worker->now;
	for (guint i = 0; !ret && i < worker->drain.sessions->len; i++) {
		struct session *session = session_at(worker, i);

		/* Early on, VMs and vCPUs are still appearing. */
		if (!report && worker->now - worker->started_at > NS_PER_SECOND)
			continue;
		ret = accounts_update(worker, session, report, err);
		worker_visit_sleepers(worker, session, false);
		free_vms(worker, session, false);
	}
	if (!ret && client->sink->flush)
		ret = client->sink->flush(client->sink, err);
	worker->totals.elapsed_ns = worker->now - worker->started_at;
	if (!ret && client->progress)
		ret = client->progress(client, &worker->totals, err);
	return ret == COLLECT_FORGET ? worker_forget(worker, err) : ret;
}

static int collect_until_stopped(struct worker *worker, struct error *err)
{
	uint64_t duration = worker->options->duration_ns;
	uint64_t end = duration ? worker->started_at + duration : UINT64_MAX, next_beat = 0;
	int ret = 0;

	do {
		ret = wait_until(worker, MIN(next_beat, end), err) ?:
								     worker_take_samples(worker, err);
		if (!ret && worker->now >= next_beat) {
			next_beat = worker->now + BEAT_NS;
			ret = beat(worker, err);
		}
	} while (!ret && worker_clock() < end);
	return MIN(ret, 0);
}

static int wind_up(struct worker *worker, struct error *err)
{
	int ret = 0;

	worker->stop_at = worker_clock();
	worker->totals.elapsed_ns = worker->stop_at - worker->started_at;
	for (guint i = 0; !ret && i < worker->drain.sessions->len; i++)
		ret = accounts_update(worker, session_at(worker, i), true, err);
	for (guint i = 0; i < worker->drain.sessions->len; i++)
		ioctl(session_at(worker, i)->fd, GUESTCC_STOP);
	ret = ret ?: worker_take_samples(worker, err);
	for (guint i = 0; !ret && i < worker->drain.sessions->len; i++) {
		if (worker->client->asleep)
			worker_visit_sleepers(worker, session_at(worker, i), true);
		free_vms(worker, session_at(worker, i), true);
	}
	return ret;
}

static int work(struct worker *worker, struct error *err)
{
	bool copies = worker->options->call_graph == CALL_GRAPH_AUTO;
	int ret = sandbox_enter(err) ?:
				       drain_start(&worker->drain,
					   copies ? QUEUE_BYTES_WITH_COPIES : QUEUE_BYTES, err);

	if (ret)
		return ret;
	worker->vms = g_ptr_array_new();
	worker->stack = g_new(struct guest_stack, 1);
	worker->binaries = binaries_new(&worker->opener, &worker->notices, true);
	frame_caches_init(&worker->caches);
	host_programs_init(&worker->host, worker->requests);
	worker->reported_at = worker->started_at = worker_clock();
	return collect_until_stopped(worker, err) ?: wind_up(worker, err);
}

void worker_run(struct worker *worker, int orders, int requests)
{
	struct collect_client *client = worker->client;
	struct request result = { REQUEST_RESULT };
	struct error err = {};

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	worker->orders = orders;
	worker->requests = client->supervisor = requests;
	result.pid = work(worker, &err);
	if (client->finish)
		result.pid = client->finish(client, &worker->totals, result.pid, &err);
	fflush(NULL);
	g_strlcpy(result.open.path, err.text, sizeof(result.open.path));
	channel_send(requests, &result, sizeof(result), -1);
	_exit(0);
}
