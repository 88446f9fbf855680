// SPDX-License-Identifier: GPL-2.0
#include "perfdata/machine.h"

#include <stdio.h>
#include <sys/mman.h>

#include "perfdata/meta.h"
#include "perfdata/sideband.h"
#include "perfdata/timeline.h"

struct maps_state {
	uint64_t time;
	struct perf_maps *maps;
};

struct process {
	GArray *states; /* a timeline of struct maps_state */
};

struct thread_state {
	uint64_t time;
	const char *comm;
	struct process *process;
	int32_t pid;
};

struct space_state {
	uint64_t time;
	int32_t pid;
};

static void timeline_free(void *line)
{
	if (line)
		g_array_unref(line);
}

static void process_empty(struct process *process)
{
	for (unsigned int i = 0; process->states && i < process->states->len; i++)
		perf_maps_unref(g_array_index(process->states, struct maps_state, i).maps);
	g_clear_pointer(&process->states, g_array_unref);
}

static void process_free(void *process)
{
	process_empty(process);
	g_free(process);
}

static void dso_free(void *data)
{
	struct perf_dso *dso = data;

	g_free(dso->path);
	g_free(dso);
}

static unsigned int dso_hash(const void *dso)
{
	return g_str_hash(((const struct perf_dso *)dso)->path);
}

static int dso_equal(const void *a, const void *b)
{
	const struct perf_dso *x = a, *y = b;

	return !strcmp(x->path, y->path) &&
	       !memcmp(&x->build_id, &y->build_id, sizeof(x->build_id));
}

static struct perf_machine *machine_new(int32_t pid)
{
	struct perf_machine *machine = g_new(struct perf_machine, 1);

	*machine = (struct perf_machine){
		.pid = pid,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, timeline_free),
		.dsos = g_hash_table_new_full(dso_hash, dso_equal, dso_free, NULL),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.cpus = g_ptr_array_new_with_free_func(timeline_free),
		.vcpus = g_hash_table_new(NULL, NULL),
		.spaces = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, timeline_free),
		.pokes = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, timeline_free),
		.kernel.path = pid == PERF_HOST ? "[kernel.kallsyms]" : "[guest.kernel.kallsyms]",
		.kernel.machine = machine,
		.kernel_start = 1ULL << 63,
	};
	snprintf(machine->code_comm, sizeof(machine->code_comm), "[guest/%d]", pid);
	return machine;
}

static void machine_free(void *data)
{
	struct perf_machine *machine = data;

	g_hash_table_unref(machine->threads);
	g_hash_table_unref(machine->dsos);
	g_hash_table_unref(machine->build_ids);
	g_ptr_array_unref(machine->cpus);
	g_hash_table_unref(machine->vcpus);
	g_hash_table_unref(machine->spaces);
	g_hash_table_unref(machine->pokes);
	perf_maps_unref(machine->modules);
	g_free(machine->anchor);
	g_free(machine);
}

void perf_machines_init(struct perf_machines *all, bool keep_history)
{
	*all = (struct perf_machines){
		.host = machine_new(PERF_HOST),
		.guests = g_hash_table_new_full(NULL, NULL, NULL, machine_free),
		.comms = g_string_chunk_new(4096),
		.processes = g_ptr_array_new_with_free_func(process_free),
		.keep_history = keep_history,
	};
}

void perf_machines_release(struct perf_machines *all)
{
	g_clear_pointer(&all->host, machine_free);
	g_clear_pointer(&all->guests, g_hash_table_unref);
	g_clear_pointer(&all->comms, g_string_chunk_free);
	g_clear_pointer(&all->processes, g_ptr_array_unref);
}

struct perf_machine *perf_machines_find_guest(const struct perf_machines *all, int32_t pid)
{
	return g_hash_table_lookup(all->guests, GINT_TO_POINTER(pid));
}

struct perf_machine *perf_machines_get(struct perf_machines *all, int32_t pid)
{
	struct perf_machine *machine =
		pid == PERF_HOST ? all->host : perf_machines_find_guest(all, pid);

	if (!machine)
		g_hash_table_insert(all->guests, GINT_TO_POINTER(pid), machine = machine_new(pid));
	return machine;
}

void perf_machine_set_vcpu(struct perf_machine *guest, int32_t tid, int32_t vcpu)
{
	if ((uint32_t)vcpu < PERF_CPUS_MAX)
		g_hash_table_insert(guest->vcpus, GINT_TO_POINTER(tid), GINT_TO_POINTER(vcpu + 1));
}

int32_t perf_machine_vcpu(const struct perf_machine *guest, const struct perf_thread *host_thread)
{
	void *known = g_hash_table_lookup(guest->vcpus, GINT_TO_POINTER(host_thread->tid));
	unsigned int vcpu;
	char end;

	if (known)
		return GPOINTER_TO_INT(known) - 1;
	if (host_thread->comm && sscanf(host_thread->comm, "CPU %4u/KV%c", &vcpu, &end) == 2)
		return vcpu;
	return -1;
}

static bool is_kernel_path(const char *path)
{
	return g_str_has_prefix(path, "[kernel.kallsyms") ||
	       g_str_has_prefix(path, "[guest.kernel");
}

void perf_machines_add_file(struct perf_machines *all, const struct perf_file *file, int32_t guest)
{
	const struct perf_id *id;
	GHashTableIter iter;

	for (unsigned int i = 0; i < file->build_ids->len; i++) {
		const struct perf_build_id *entry =
			&g_array_index(file->build_ids, struct perf_build_id, i);
		bool names_guest = guest == PERF_HOST && perf_cpumode_is_guest(entry->cpumode);
		struct perf_machine *machine =
			perf_machines_get(all, names_guest ? entry->machine_pid : guest);

		if (is_kernel_path(entry->path) ||
		    (perf_cpumode_is_kernel(entry->cpumode) && strstr(entry->path, "vmlinux")))
			machine->kernel.build_id = entry->id;
		else
			g_hash_table_insert(machine->build_ids, g_strdup(entry->path),
					    g_memdup2(&entry->id, sizeof(entry->id)));
	}
	g_hash_table_iter_init(&iter, file->ids);
	while (guest == PERF_HOST && g_hash_table_iter_next(&iter, NULL, (void **)&id))
		if (id->machine_pid > 0)
			perf_machine_set_vcpu(perf_machines_get(all, id->machine_pid), id->tid,
					      id->vcpu);
}

static GArray *thread_states(const struct perf_machine *machine, int32_t tid)
{
	return g_hash_table_lookup(machine->threads, GINT_TO_POINTER(tid));
}

struct perf_thread perf_machine_thread(const struct perf_machine *machine, int32_t pid, int32_t tid,
				       uint64_t time, uint64_t *until)
{
	const struct thread_state *state = timeline_at(thread_states(machine, tid), time, until);
	struct perf_thread thread = { pid, tid, tid ? NULL : "swapper" };
	const struct maps_state *maps;

	if (state) {
		thread.pid = pid == -1 ? state->pid : pid;
		thread.comm = state->comm ?: thread.comm;
	} else {
		state = timeline_at(thread_states(machine, pid), time, until);
	}
	maps = state ? timeline_at(state->process->states, time, until) : NULL;
	thread.maps = maps ? maps->maps : NULL;
	return thread;
}

int32_t perf_machine_cr3_pid(const struct perf_machine *guest, uint64_t cr3, uint64_t time,
			     uint64_t *until)
{
	uint64_t page = cr3 >> 12;
	const struct space_state *state =
		timeline_at(g_hash_table_lookup(guest->spaces, &page), time, until);

	return state ? state->pid : -1;
}

/* One record on its way into a machine. */
struct change {
	struct perf_machines *all;
	struct perf_machine *machine;
	const struct perf_record *record;
	struct cursor body;
	uint64_t time;
};

static void set_thread(const struct change *c, int32_t tid, struct thread_state state)
{
	GArray *states = thread_states(c->machine, tid);
	bool is_new = !states;

	if (states && !c->all->keep_history)
		g_array_set_size(states, 0);
	state.time = c->all->keep_history ? c->time : 0;
	timeline_add(&states, &state, sizeof(state));
	if (is_new)
		g_hash_table_insert(c->machine->threads, GINT_TO_POINTER(tid), states);
}

static struct process *process_new(struct perf_machines *all)
{
	struct process *process = g_new0(struct process, 1);

	g_ptr_array_add(all->processes, process);
	return process;
}

/* The present state of a thread, which is made if it is new. */
static struct thread_state get_thread(const struct change *c, int32_t pid, int32_t tid)
{
	const struct thread_state *known =
		timeline_at(thread_states(c->machine, tid), UINT64_MAX, NULL);
	struct thread_state state = { .pid = pid };

	if (known && (known->pid == pid || pid == -1))
		return *known;
	state.process =
		pid == tid || pid == -1 ? process_new(c->all) : get_thread(c, pid, pid).process;
	set_thread(c, tid, state);
	return state;
}

/* Where the process's next state goes. It starts as a reference to the present one. */
static struct perf_maps **next_maps(const struct change *c, struct process *process)
{
	struct maps_state *last = timeline_at(process->states, UINT64_MAX, NULL);
	struct maps_state next = { c->all->keep_history ? c->time : 0 };

	if (!last || last->time < next.time) {
		next.maps = last ? perf_maps_ref(last->maps) : NULL;
		last = timeline_add(&process->states, &next, sizeof(next));
	}
	return &last->maps;
}

static void apply_comm(struct change *c)
{
	int32_t pid = cursor_le32(&c->body), tid = cursor_le32(&c->body);
	struct thread_state state = get_thread(c, pid, tid);
	g_autofree char *comm = perf_string(c->body);

	state.comm = g_string_chunk_insert_const(c->all->comms, comm);
	set_thread(c, tid, state);
}

static void apply_fork(struct change *c)
{
	int32_t pid = cursor_le32(&c->body), parent_pid = cursor_le32(&c->body);
	int32_t tid = cursor_le32(&c->body), parent_tid = cursor_le32(&c->body);
	struct thread_state parent = get_thread(c, parent_pid, parent_tid), child = parent;
	const struct maps_state *maps = timeline_at(parent.process->states, UINT64_MAX, NULL);

	child.pid = pid;
	if (pid != parent_pid && pid == tid) {
		child.process = process_new(c->all);
		/* perf marks so the forks that it makes up for processes that were there before. */
		if (maps && !(c->record->raw.misc & PERF_RECORD_MISC_FORK_EXEC))
			*next_maps(c, child.process) = perf_maps_ref(maps->maps);
	} else if (pid != parent_pid) {
		child.process = get_thread(c, pid, pid).process;
	}
	set_thread(c, tid, child);
}

/* Takes @path. */
static struct perf_dso *get_dso(struct perf_machine *machine, char *path, struct build_id id)
{
	const struct build_id *listed = g_hash_table_lookup(machine->build_ids, path);
	struct perf_dso key = { path, !id.len && listed ? *listed : id, machine }, *dso;

	dso = g_hash_table_lookup(machine->dsos, &key);
	if (dso)
		g_free(path);
	else
		g_hash_table_add(machine->dsos, dso = g_memdup2(&key, sizeof(key)));
	return dso;
}

void perf_machine_place_kernel(struct perf_machine *machine, uint64_t text)
{
	machine->text_start = text;
	if (text >> 30 && !(text >> 32))
		machine->kernel_start = text >> 30 << 30;
}

static void place_kernel(struct perf_machine *machine, const char *path, uint64_t start,
			 uint64_t pgoff)
{
	const char *bracket = strchr(path, ']');

	g_free(machine->anchor);
	machine->anchor = bracket && pgoff ? g_strdup(bracket + 1) : NULL;
	machine->anchor_addr = pgoff;
	perf_machine_place_kernel(machine, start);
}

/* Returns whether the mapping may hold code. */
static bool read_mmap2_extras(struct change *c, struct build_id *id)
{
	const uint8_t *file = cursor_take(&c->body, 24);

	if (file && c->record->raw.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		*id = build_id_make(file + 4, file[0]);
	cursor_le64(&c->body);
	return !(c->record->raw.misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void apply_mmap(struct change *c)
{
	unsigned int cpumode = perf_record_cpumode(c->record);
	int32_t pid = cursor_le32(&c->body), tid = cursor_le32(&c->body);
	uint64_t start = cursor_le64(&c->body), len = cursor_le64(&c->body);
	uint64_t pgoff = cursor_le64(&c->body);
	struct perf_map map = { start, start + MIN(len, ~start), start - pgoff };
	g_autofree char *path = NULL;
	struct build_id id = {};
	struct perf_maps **maps;

	if (c->record->raw.type == PERF_RECORD_MMAP2 && !read_mmap2_extras(c, &id))
		return;
	path = perf_string(c->body);
	/* "perf kvm" puts the VMM's pid in the mapping, or 0 for every guest. */
	if (perf_cpumode_is_guest(cpumode) && !c->record->machine_pid)
		c->machine = perf_machines_get(c->all, MAX(pid, 0));
	if (perf_cpumode_is_kernel(cpumode) && is_kernel_path(path)) {
		place_kernel(c->machine, path, start, pgoff);
		if (id.len)
			c->machine->kernel.build_id = id;
	} else if (map.start < map.end) {
		map.dso = get_dso(c->machine, g_steal_pointer(&path), id);
		maps = perf_cpumode_is_kernel(cpumode) ?
			       &c->machine->modules :
			       next_maps(c, get_thread(c, pid, tid).process);
		*maps = perf_maps_add(*maps, &map, ++c->all->serial);
	}
}

static void apply_ksymbol(struct change *c)
{
	uint64_t start = cursor_le64(&c->body), len = cursor_le32(&c->body);
	uint16_t flags = cursor_le32(&c->body) >> 16;
	struct perf_map map = { start, start + len, start };

	if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER || map.start >= map.end)
		return;
	map.dso = get_dso(c->machine, perf_string(c->body), (struct build_id){});
	map.dso->is_symbol = true;
	c->machine->modules = perf_maps_add(c->machine->modules, &map, ++c->all->serial);
}

static void add_keyed(GHashTable *timelines, uint64_t key, const void *entry, size_t size)
{
	GArray *line = g_hash_table_lookup(timelines, &key);
	bool is_new = !line;

	timeline_add(&line, entry, size);
	if (is_new)
		g_hash_table_insert(timelines, g_memdup2(&key, sizeof(key)), line);
}

static void apply_poke(struct change *c)
{
	uint64_t addr = cursor_le64(&c->body);
	size_t old_len = cursor_le16(&c->body), new_len = cursor_le16(&c->body);
	const uint8_t *old = cursor_take(&c->body, old_len), *new = cursor_take(&c->body, new_len);

	for (size_t i = 0; new && c->all->keep_history &&i < new_len; i++) {
		struct perf_poke poke = { c->time, i < old_len ? old[i] : new[i], new[i] };

		add_keyed(c->machine->pokes, addr + i, &poke, sizeof(poke));
	}
}

static void add_switch(const struct change *c, int32_t pid, int32_t tid, bool is_early)
{
	uint32_t cpu = c->record->machine_pid ? c->record->vcpu : c->record->at.cpu;
	struct perf_switch entry = { c->time, pid, tid, is_early };
	GPtrArray *cpus = c->machine->cpus;

	if (cpu >= PERF_CPUS_MAX || !c->all->keep_history)
		return;
	if (cpu >= cpus->len)
		g_ptr_array_set_size(cpus, cpu + 1);
	timeline_add((GArray **)&cpus->pdata[cpu], &entry, sizeof(entry));
	c->all->has_early_switches |= is_early;
}

static void apply_switch(struct change *c)
{
	const struct perf_record *record = c->record;

	if (!(record->raw.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		add_switch(c, record->at.pid, record->at.tid, false);
	} else if (record->raw.type == PERF_RECORD_SWITCH_CPU_WIDE && !record->machine_pid) {
		uint64_t next = cursor_le64(&c->body);

		add_switch(c, next, next >> 32, true);
	} else if (record->machine_pid && !perf_machine_switches(c->machine, record->vcpu)) {
		c->time = 0; /* whoever leaves first has been running all along */
		add_switch(c, record->at.pid, record->at.tid, false);
	}
}

static void apply_trace_start(struct change *c)
{
	uint64_t thread = cursor_le64(&c->body);

	add_switch(c, thread, thread >> 32, false);
}

static void apply_space(struct change *c)
{
	uint64_t page = cursor_le64(&c->body) >> 12;
	struct space_state state = { c->time, cursor_le64(&c->body) };

	add_keyed(c->machine->spaces, page, &state, sizeof(state));
}

bool perf_machines_apply(struct perf_machines *all, const struct perf_record *record)
{
	static void (*const apply[PERF_RECORD_USER_FIRST])(struct change * c) = {
		[PERF_RECORD_COMM] = apply_comm,
		[PERF_RECORD_FORK] = apply_fork,
		[PERF_RECORD_MMAP] = apply_mmap,
		[PERF_RECORD_MMAP2] = apply_mmap,
		[PERF_RECORD_KSYMBOL] = apply_ksymbol,
		[PERF_RECORD_TEXT_POKE] = apply_poke,
		[PERF_RECORD_SWITCH] = apply_switch,
		[PERF_RECORD_SWITCH_CPU_WIDE] = apply_switch,
		[PERF_RECORD_ITRACE_START] = apply_trace_start,
		[SIDEBAND_RECORD_SPACE] = apply_space,
	};
	struct change c = { all, all->host, record, record->body, record->at.time };

	if (record->raw.type >= G_N_ELEMENTS(apply) || !apply[record->raw.type])
		return true;
	if (record->machine_pid > 0) {
		c.machine = perf_machines_get(all, record->machine_pid);
		c.machine->has_sideband = true;
	}
	apply[record->raw.type](&c);
	return !c.body.overrun;
}
