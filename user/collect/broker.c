// SPDX-License-Identifier: GPL-2.0
/* Opens files for the worker, which may have been taken over by a guest. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "collect/supervisor.h"

static bool is_sampled(const struct supervisor *supervisor, pid_t pid)
{
	for (guint i = 0; i < supervisor->targets->len; i++)
		if (g_array_index(supervisor->targets, struct target, i).pid == pid)
			return true;
	return supervisor->launched && pid != getpid() && pid_descends_from(pid, getpid());
}

static int open_maps(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Only code: the VMM's other mappings hold the guest's RAM, and perhaps secrets. */
static bool is_mapped_code(pid_t pid, const char *range)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	g_autofree char *line = g_strdup_printf("\n%s r-xp ", range);
	g_autofree char *maps = NULL;

	return g_file_get_contents(path, &maps, NULL, NULL) &&
	       (strstr(maps, line) || g_str_has_prefix(maps, line + 1));
}

static int open_mapped(const struct request *request)
{
	g_autofree char *range =
		g_strdup_printf("%08" PRIx64 "-%08" PRIx64, request->start, request->end);
	g_autofree char *path = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						request->pid, request->start, request->end);
	struct stat st;
	int fd;

	if (!is_mapped_code(request->pid, range) || stat(path, &st) || !S_ISREG(st.st_mode))
		return -ENOENT;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

/* Returns a descriptor, or -errno; -ENOENT stands for none. */
static int answer(struct supervisor *supervisor, const struct request *request, struct reply *reply)
{
	struct collect_client *client = supervisor->client;
	struct error ignored;

	if (request->kind == REQUEST_FILE)
		return supervisor->files->opener.open(&supervisor->files->opener, &request->open,
						      &reply->open);
	if (request->kind == REQUEST_CLIENT)
		return client->serve ? client->serve(client, request->start, &reply->error) :
				       -EINVAL;
	if (!is_sampled(supervisor, request->pid))
		return -ESRCH;
	if (request->kind == REQUEST_MAPS)
		return open_maps(request->pid);
	if (request->kind == REQUEST_MAPPED)
		return open_mapped(request);
	vmm_describe(request->pid, &reply->vmm, &ignored);
	host_files_set_vmm(supervisor->files, request->open.vm, request->pid);
	return -ENOENT;
}

bool broker_serve(struct supervisor *supervisor)
{
	struct reply reply = {};
	struct request request;
	SCOPED_FD fd = -1;

	if (!channel_receive(supervisor->requests, &request, sizeof(request), NULL))
		return false;
	request.open.path[sizeof(request.open.path) - 1] = 0;
	if (request.kind == REQUEST_RESULT) {
		supervisor->has_result = true;
		supervisor->result = MIN(request.pid, 0);
		error_set(supervisor->err, "%s", request.open.path);
		return true;
	}
	fd = answer(supervisor, &request, &reply);
	reply.ret = MIN(fd, 0);
	return channel_send(supervisor->requests, &reply, sizeof(reply), MAX(fd, -1));
}

int collect_ask(struct collect_client *client, uint32_t question, struct error *err)
{
	struct reply reply;
	int fd;

	if (client->supervisor < 0)
		return client->serve(client, question, err);
	fd = channel_ask(client->supervisor, &(struct request){ REQUEST_CLIENT, .start = question },
			 &reply);
	*err = reply.error;
	return fd;
}
