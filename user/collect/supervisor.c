// SPDX-License-Identifier: GPL-2.0
#include "collect/supervisor.h"

#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/scoped.h"
#include "collect/device.h"
#include "collect/worker.h"

#define RESCAN_US G_USEC_PER_SEC

static void target_release(gpointer target)
{
	fd_release(&((struct target *)target)->pidfd);
}

static void letter_release(gpointer letter)
{
	fd_release(&((struct letter *)letter)->fd);
}

static void supervisor_release(struct supervisor *supervisor)
{
	g_array_unref(supervisor->targets);
	g_array_unref(supervisor->outbox);
	fd_release(&supervisor->device);
	fd_release(&supervisor->signals);
	fd_release(&supervisor->orders);
	fd_release(&supervisor->requests);
	fd_release(&supervisor->launch_gate);
	sigprocmask(SIG_SETMASK, &supervisor->old_signals, NULL);
}

static struct target *target_at(struct supervisor *supervisor, guint i)
{
	return &g_array_index(supervisor->targets, struct target, i);
}

static int attach(struct supervisor *supervisor, const struct vmm *vmm, struct error *err)
{
	struct letter letter = { .order = { ORDER_SAMPLE, *vmm } };
	struct target target = { vmm->pid };

	for (guint i = 0; i < supervisor->targets->len; i++)
		if (target_at(supervisor, i)->pid == vmm->pid)
			return 0;
	/* A launched command is followed to its last descendant's end instead. */
	target.pidfd = supervisor->launched ? -1 : pidfd_open(vmm->pid, 0);
	letter.fd = device_attach(supervisor->device, supervisor->options, vmm->pid,
				  &letter.order.attach, err);
	letter.order.attached_at = worker_clock();
	if (letter.fd >= 0)
		g_array_append_val(supervisor->outbox, letter);
	/* One that fails stays listed, so that it is not tried, and explained, again and again. */
	if (letter.fd != -ESRCH)
		g_array_append_val(supervisor->targets, target);
	else
		target_release(&target);
	return MIN(letter.fd, 0);
}

static int attach_all(struct supervisor *supervisor, struct error *err)
{
	g_autoptr(GArray) vmms = vmm_find_all();
	int failure = 0;

	for (guint i = 0; i < vmms->len; i++) {
		int ret = attach(supervisor, &g_array_index(vmms, struct vmm, i), err);

		if (ret && ret != -ESRCH)
			failure = ret;
	}
	return failure;
}

static int attach_first(struct supervisor *supervisor, struct error *err)
{
	const struct collect_options *options = supervisor->options;
	struct vmm vmm = {};
	int ret = 0;

	if (options->all)
		return attach_all(supervisor, err);
	if (options->command) {
		ret = launch_prepare(supervisor, err);
		vmm.pid = supervisor->launched;
		g_strlcpy(vmm.name, basename(options->command[0]), sizeof(vmm.name));
		return ret ?: attach(supervisor, &vmm, err);
	}
	for (guint i = 0; !ret && i < options->pids->len; i++)
		ret = vmm_describe(g_array_index(options->pids, unsigned int, i), &vmm, err) ?:
			      attach(supervisor, &vmm, err);
	return ret;
}

/* The worker may be waiting for an answer, so the supervisor must never wait to send. */
static void send_order(struct supervisor *supervisor, int kind, pid_t pid)
{
	g_array_append_vals(supervisor->outbox, &(struct letter){ { kind, .vmm.pid = pid }, -1 },
			    1);
}

/* A session ends with its last descriptor, so the supervisor keeps none. */
static void post_letter(struct supervisor *supervisor)
{
	struct letter *letter = &g_array_index(supervisor->outbox, struct letter, 0);

	channel_send(supervisor->orders, &letter->order, sizeof(letter->order), letter->fd);
	g_array_remove_index(supervisor->outbox, 0);
}

/* Reaps the launched command's processes. Returns whether any is left, the worker aside. */
static bool has_launched_children(struct supervisor *supervisor)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", getpid());
	g_autofree char *list = NULL;
	bool left = false;
	char *next;

	if (!g_file_get_contents(path, &list, NULL, NULL))
		return !waitpid(supervisor->launched, NULL, WNOHANG);
	next = list;
	for (pid_t pid; (pid = strtol(next, &next, 10)) > 0;) {
		if (pid == supervisor->worker)
			continue;
		if (waitpid(pid, NULL, WNOHANG) == pid)
			return has_launched_children(supervisor); /* its orphans are ours now */
		left = true;
	}
	return left;
}

static void take_signal(struct supervisor *supervisor)
{
	struct signalfd_siginfo info;

	if (read(supervisor->signals, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo != SIGCHLD ||
	    (supervisor->launched && !has_launched_children(supervisor)))
		send_order(supervisor, ORDER_STOP, 0);
}

/* Returns false once the worker has gone. */
static bool wait_and_serve(struct supervisor *supervisor)
{
	guint count = supervisor->targets->len;
	g_autofree struct pollfd *fds = g_new(struct pollfd, count + 3);

	for (guint i = 0; i < count; i++)
		fds[i] = (struct pollfd){ target_at(supervisor, i)->pidfd, POLLIN };
	fds[count] = (struct pollfd){ supervisor->signals, POLLIN };
	fds[count + 1] = (struct pollfd){ supervisor->requests, POLLIN };
	fds[count + 2] =
		(struct pollfd){ supervisor->outbox->len ? supervisor->orders : -1, POLLOUT };
	if (poll(fds, count + 3, supervisor->options->all ? RESCAN_US / 1000 : -1) < 0)
		return true;
	for (guint i = count; i--;) {
		if (!fds[i].revents)
			continue;
		send_order(supervisor, ORDER_ENDED, target_at(supervisor, i)->pid);
		g_array_remove_index(supervisor->targets, i);
		if (!supervisor->targets->len && !supervisor->options->all)
			send_order(supervisor, ORDER_STOP, 0);
	}
	if (fds[count + 2].revents)
		post_letter(supervisor);
	if (fds[count].revents)
		take_signal(supervisor);
	return !fds[count + 1].revents || broker_serve(supervisor);
}

static int supervise(struct supervisor *supervisor, struct error *err)
{
	const struct collect_options *options = supervisor->options;
	int64_t scanned_at = g_get_monotonic_time();
	struct error problem;
	int ret, status = 0;

	ret = options->command ? launch_release(supervisor, &problem) : 0;
	if (ret)
		send_order(supervisor, ORDER_STOP, 0);
	while (wait_and_serve(supervisor)) {
		if (!options->all || g_get_monotonic_time() - scanned_at < RESCAN_US)
			continue;
		if (attach_all(supervisor, &problem))
			notice(options->notices, "%s", problem.text);
		scanned_at = g_get_monotonic_time();
	}
	fd_release(&supervisor->orders);
	fd_release(&supervisor->requests);
	waitpid(supervisor->worker, &status, 0);
	if (ret)
		*err = problem;
	else if (!supervisor->has_result)
		return fail(
			err, EPIPE,
			"the collector was ended by signal %d; the VM runs on, and what was written opens",
			WTERMSIG(status));
	else if (options->command && has_launched_children(supervisor))
		notice(options->notices, "%s is left running", options->command[0]);
	return ret ?: supervisor->result;
}

static int start_worker(struct supervisor *supervisor, struct worker *worker, struct error *err)
{
	int orders[2], requests[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, orders) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, requests))
		return fail_errno(err, "cannot start the collector");
	supervisor->orders = orders[0];
	supervisor->requests = requests[0];
	fflush(NULL);
	supervisor->worker = fork();
	if (!supervisor->worker) {
		/* The signals stay blocked: Ctrl-C reaches us both, and the worker must finish. */
		sigprocmask(SIG_BLOCK, NULL, &supervisor->old_signals);
		supervisor_release(supervisor);
		worker_run(worker, orders[1], requests[1]);
	}
	close(orders[1]);
	close(requests[1]);
	return supervisor->worker < 0 ? fail_errno(err, "cannot start the collector") : 0;
}

static void supervisor_init(struct supervisor *supervisor, const struct collect_options *options,
			    struct collect_client *client, struct error *err)
{
	const int taken[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	struct rlimit files;
	sigset_t signals;

	*supervisor = (struct supervisor){
		.options = options,
		.client = client,
		.err = err,
		.targets = g_array_new(false, false, sizeof(struct target)),
		.device = -1,
		.orders = -1,
		.requests = -1,
		.launch_gate = -1,
	};
	supervisor->outbox = g_array_new(false, false, sizeof(struct letter));
	g_array_set_clear_func(supervisor->targets, target_release);
	g_array_set_clear_func(supervisor->outbox, letter_release);
	sigemptyset(&signals);
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++)
		sigaddset(&signals, taken[i]);
	sigprocmask(SIG_BLOCK, &signals, &supervisor->old_signals);
	supervisor->signals = signalfd(-1, &signals, SFD_CLOEXEC);
	if (options->all && !getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int collect(const struct collect_options *options, struct collect_client *client, struct error *err)
{
	SCOPED(supervisor) supervisor;
	SCOPED(worker) worker = {};
	int ret;

	supervisor_init(&supervisor, options, client, err);
	ret = worker_prepare(&worker, options, client, err);
	if (ret)
		return ret;
	supervisor.files = &worker.names.host;
	supervisor.device = device_open(err);
	if (supervisor.device < 0)
		return supervisor.device;
	ret = attach_first(&supervisor, err) ?: client->start(client, &worker.profile, err);
	if (ret)
		return ret;
	ret = start_worker(&supervisor, &worker, err) ?: supervise(&supervisor, err);
	return client->stop ? client->stop(client, ret, err) : ret;
}
