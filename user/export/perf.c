// SPDX-License-Identifier: GPL-2.0
/*
 * A perf.data that stock perf reports on with no other file. perf takes names from a perf.data
 * only for kernel code made at run time, so each function is announced as such, by a
 * PERF_RECORD_KSYMBOL at an address of our choosing.
 */
#include "base/scoped.h"
#include "export/export.h"
#include "export/lanes.h"
#include "perfdata/writer.h"
#include "profile/label.h"

#define FUNCTIONS_AT 0xffff900000000000
#define FUNCTION_SIZE 16
#define KERNEL_AT 0xffffffff81000000 /* perf warns if there is no kernel, though nothing is in it */
#define NAME_MAX_PERF 511 /* KSYM_NAME_LEN, less the terminator */
#define COMM_MAX 15
#define CHAIN_MAX 8000 /* a record's size has 16 bits */
#define PIDS_PER_VM (1 << 22) /* PID_MAX_LIMIT */

struct perf_export {
	const struct tally *tally;
	struct roster roster;
	struct calltree tree; /* only its functions */
	struct perf_writer writer;
	const struct perf_event *event;
	uint32_t announced; /* functions */
	GHashTable *tasks; /* by tid: 1 + the task whose name perf has for it */
	uint64_t *chain;
};

static void perf_export_release(struct perf_export *p)
{
	roster_release(&p->roster);
	calltree_release(&p->tree);
	perf_writer_release(&p->writer);
	g_hash_table_unref(p->tasks);
	g_free(p->chain);
}

static uint64_t address_of(uint32_t function)
{
	return FUNCTIONS_AT + (uint64_t)function * FUNCTION_SIZE;
}

static void announce_function(struct perf_export *p, uint32_t id, const struct perf_stamp *at)
{
	const struct {
		uint64_t addr;
		uint32_t len;
		uint16_t type, flags;
	} body = { address_of(id), FUNCTION_SIZE, PERF_RECORD_KSYMBOL_TYPE_OOL };
	g_autofree char *name =
		g_strdup_printf("%.*s%s", NAME_MAX_PERF - 4, calltree_name(&p->tree, id),
				calltree_suffix(&p->tree, id));

	perf_writer_record(&p->writer, PERF_RECORD_KSYMBOL, 0, &body, sizeof(body), name, p->event,
			   at);
}

static void announce_task(struct perf_export *p, uint32_t task, const struct perf_stamp *at)
{
	void *key = GINT_TO_POINTER(at->tid), *value = GUINT_TO_POINTER(task + 1);
	const int32_t body[] = { at->pid, at->tid };
	g_autofree char *process = NULL, *comm = NULL;

	if (g_hash_table_lookup(p->tasks, key) == value)
		return;
	g_hash_table_insert(p->tasks, key, value);
	process = roster_process(&p->roster, task);
	comm = g_strndup(process, COMM_MAX);
	perf_writer_record(&p->writer, PERF_RECORD_COMM, 0, body, sizeof(body), comm, p->event, at);
}

/* perf has one space of pids, so with several VMs each gets a range of its own. */
static int32_t pid_for_perf(const struct perf_export *p, uint32_t vm, int32_t pid)
{
	uint32_t known = pid >= 0 ? pid : profile_vm(p->tally->profile, vm)->pid;

	return (known + (p->roster.several ? vm * PIDS_PER_VM : 0)) & INT32_MAX;
}

static size_t fill_chain(struct perf_export *p, uint32_t id)
{
	const struct profile *profile = p->tally->profile;
	size_t len = 0;

	p->chain[len++] = PERF_CONTEXT_KERNEL;
	do {
		p->chain[len++] = address_of(
			calltree_function_of(&p->tree, profile, profile_stack(profile, id)->frame));
		id = profile_stack(profile, id)->callers;
	} while (id && len < CHAIN_MAX);
	return len;
}

static void put_tick(struct perf_export *p, const struct tick *tick)
{
	const struct row *row = tally_row(p->tally, tick->row);
	const struct task *task = profile_task(p->tally->profile, row->task);
	size_t len = fill_chain(p, row->stack);
	struct perf_stamp at = {
		.time = tick->time,
		.pid = pid_for_perf(p, task->vm, task->pid),
		.tid = pid_for_perf(p, task->vm, task->tid),
		.cpu = MAX(row->vcpu >= 0 ? row->vcpu : tick->cpu, 0),
	};

	while (p->announced < p->tree.functions.last)
		announce_function(p, ++p->announced, &at);
	announce_task(p, row->task, &at);
	perf_writer_sample(&p->writer, PERF_RECORD_MISC_KERNEL, p->event, &at, p->chain[1],
			   tick->weight * (tally_ns_per_weight(p->tally) ?: 1), p->chain, len);
}

int export_perf(const struct export_job *job, struct error *err)
{
	const struct tally *tally = job->tally;
	g_autofree char *name =
		label_printable(profile_string(tally->profile, tally_event(tally)->name));
	SCOPED(perf_export)
	p = { tally, .tasks = g_hash_table_new(NULL, NULL), .chain = g_new(uint64_t, CHAIN_MAX) };
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = tally_ns_per_weight(tally) ?: 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
		.sample_id_all = true,
		.ksymbol = true,
	};

	ticks_sort_by_time((struct tick *)tally->ticks->data, tally->ticks->len);
	roster_build(&p.roster, tally);
	p.event = perf_writer_add_event(&p.writer, &attr, *name ? name : NULL, &(uint64_t){ 1 }, 1);
	perf_writer_start(&p.writer, job->out);
	perf_writer_mmap(&p.writer, PERF_RECORD_MISC_KERNEL, KERNEL_AT, FUNCTION_SIZE, KERNEL_AT,
			 "[kernel.kallsyms]_text", p.event, &(struct perf_stamp){ .pid = -1 });
	for (uint32_t i = 0; i < tally->ticks->len; i++)
		put_tick(&p, &g_array_index(tally->ticks, struct tick, i));
	return perf_writer_finish(&p.writer, "the perf.data", err);
}
