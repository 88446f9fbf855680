// SPDX-License-Identifier: GPL-2.0
#include "cli/record_pt.h"

#include <poll.h>

#include "collect/pt_folder.h"
#include "collect/pt_sideband.h"
#include "collect/worker.h"

struct tracing {
	struct collect_client client;
	const struct collect_options *options;
	const char *path;
	struct pt_folder folder;

	/* In the worker. */
	GHashTable *sidebands; /* by struct collected_vm */
	uint32_t last_program;
	int status;
	struct error fault;
};

static int start(struct collect_client *client, struct profile *profile, struct error *err)
{
	struct tracing *t = (struct tracing *)client;

	return pt_folder_start(&t->folder, t->path, t->options->pids, err);
}

static int serve(struct collect_client *client, uint32_t question, struct error *err)
{
	return pt_folder_serve(&((struct tracing *)client)->folder, question, err);
}

static int stop(struct collect_client *client, int ret, struct error *err)
{
	return ret ?: pt_folder_commit(&((struct tracing *)client)->folder, err);
}

/* NULL after a failure. */
static struct pt_sideband *sideband_of(struct tracing *t, struct collected_vm *vm)
{
	struct pt_sideband *side = g_hash_table_lookup(t->sidebands, vm);

	if (side || t->status)
		return side;
	side = g_new(struct pt_sideband, 1);
	t->status = pt_sideband_open(side, vm, &t->client, t->folder.list_fd, &t->last_program,
				     &t->fault);
	if (t->status)
		g_clear_pointer(&side, g_free);
	else
		g_hash_table_insert(t->sidebands, vm, side);
	return side;
}

static void learnt(struct collect_client *client, struct collected_vm *vm)
{
	sideband_of((struct tracing *)client, vm);
}

static void sampled(struct collect_client *client, struct collected_vm *vm,
		    const struct guestcc_sample *raw)
{
	struct pt_sideband *side = sideband_of((struct tracing *)client, vm);

	if (side)
		pt_sideband_sample(side, raw);
}

static int progress(struct collect_client *client, const struct collect_totals *totals,
		    struct error *err)
{
	struct tracing *t = (struct tracing *)client;
	GHashTableIter iter;
	void *side;

	g_hash_table_iter_init(&iter, t->sidebands);
	while (g_hash_table_iter_next(&iter, NULL, &side))
		pt_sideband_look(side);
	return t->status || poll(&(struct pollfd){ t->folder.perf_fd, POLLIN }, 1, 0) > 0;
}

/* At the end perf stops first, so that the last look covers all of the trace. */
static void leaving(struct collect_client *client, struct collected_vm *vm)
{
	struct tracing *t = (struct tracing *)client;
	struct pt_sideband *side = sideband_of(t, vm);
	struct error err;
	int ret;

	if (vm->worker->stop_at != UINT64_MAX)
		collect_ask(client, PT_QUESTION(PT_STOP_PERF, 0), &err);
	ret = side ? pt_sideband_close(side, &err) : 0;
	g_hash_table_remove(t->sidebands, vm);
	if (ret && !t->status) {
		t->status = ret;
		t->fault = err;
	}
}

static int finish(struct collect_client *client, const struct collect_totals *totals, int ret,
		  struct error *err)
{
	const struct tracing *t = (struct tracing *)client;

	if (!ret && t->status)
		*err = t->fault;
	return ret ?: t->status;
}

/* The samples serve only to show short-lived processes, so nothing refers to the profile. */
static int forget(struct sink *sink, struct error *err)
{
	return 0;
}

int record_pt(struct collect_options *options, const char *path, struct error *err)
{
	struct tracing t = {
		{ start, serve, stop, &(struct sink){ .forget = forget }, .progress = progress,
		  .sampled = sampled, .learnt = learnt, .leaving = leaving, .finish = finish },
		options,
		path,
		{ PT_FOLDER_CLOSED },
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	int ret;

	options->call_graph = CALL_GRAPH_NONE;
	ret = pt_check_host(err) ?: collect(options, &t.client, err);
	if (!ret)
		notice(options->notices,
		       "wrote the directory %s; read it with report, export or script", path);
	pt_folder_release(&t.folder);
	g_hash_table_unref(t.sidebands);
	return ret;
}
