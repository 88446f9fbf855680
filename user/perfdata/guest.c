// SPDX-License-Identifier: GPL-2.0
#include "perfdata/guest.h"

#include <math.h>
#include <stdio.h>

#include "base/scoped.h"
#include "perfdata/sideband.h"

static void guest_free(void *data)
{
	struct guest_data *guest = data;

	perf_file_release(&guest->file);
	tsc_map_release(&guest->tsc);
	g_free(guest->path);
	g_free(guest);
}

static bool has_guest(const GPtrArray *guests, int32_t pid)
{
	for (unsigned int i = 0; guests && i < guests->len; i++)
		if (((struct guest_data *)guests->pdata[i])->pid == pid)
			return true;
	return false;
}

static struct guest_data *add_guest(GPtrArray **guests, const char *path, int32_t pid)
{
	struct guest_data *guest = g_new0(struct guest_data, 1);

	guest->path = g_strdup(path);
	guest->pid = pid;
	if (!*guests)
		*guests = g_ptr_array_new_with_free_func(guest_free);
	g_ptr_array_add(*guests, guest);
	return guest;
}

static bool parse_clock(char **words, struct tsc_map *map)
{
	char *end;

	if (!words[0])
		return true;
	errno = 0;
	map->offset = strtoull(words[0], &end, 0);
	map->scale = 1;
	if (errno || end == words[0] || *end || !words[1])
		return !errno && end != words[0] && !*end;
	map->scale = g_ascii_strtod(words[1], &end);
	return !*end && !words[2] && isnormal(map->scale) && map->scale > 0;
}

int guest_data_parse(GPtrArray **guests, const char *text, struct error *err)
{
	g_auto(GStrv) words = g_strsplit(text, ",", 0);
	struct tsc_map map = {};
	guint64 pid;

	if (g_strv_length(words) < 2 || !*words[0] ||
	    !g_ascii_string_to_unsigned(words[1], 10, 1, INT32_MAX, &pid, NULL) ||
	    !parse_clock(words + 2, &map))
		return fail(err, EINVAL, "'%s' is not PATH,PID[,OFFSET[,SCALE]]", text);
	if (has_guest(*guests, pid))
		return fail(err, EINVAL, "VM %s is given twice", words[1]);
	add_guest(guests, words[0], pid)->tsc = map;
	return 0;
}

static int compare_guests(const void *a, const void *b)
{
	return (*(struct guest_data *const *)a)->pid - (*(struct guest_data *const *)b)->pid;
}

void guest_data_find(GPtrArray **guests, const char *dir)
{
	g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *path = g_build_filename(dir, name, NULL);
		guint64 pid;

		if (g_str_has_prefix(name, SIDEBAND_PREFIX) &&
		    g_ascii_string_to_unsigned(name + strlen(SIDEBAND_PREFIX), 10, 1, INT32_MAX,
					       &pid, NULL) &&
		    !has_guest(*guests, pid))
			add_guest(guests, path, pid);
	}
	if (*guests)
		g_ptr_array_sort(*guests, compare_guests);
}

static void add_reading(struct tsc_map *map, const struct sideband_vcpu *vcpu, uint64_t tsc)
{
	tsc_map_add(map,
		    (uint64_t)((unsigned __int128)tsc * vcpu->ratio / SIDEBAND_RATIO_ONE) +
			    vcpu->offset,
		    tsc);
}

/* The first vCPU's clock stands for all, for a guest keeps its TSCs in step. */
static void read_vcpus(struct guest_data *guest, struct perf_machine *machine)
{
	const uint64_t long_after = 1ULL << 40;
	SCOPED(perf_reader) reader = {};
	struct sideband_vcpu vcpu, clock = {};
	struct perf_record record;
	struct error later; /* whoever reads the records meets the same fault */
	uint64_t time = 0;

	perf_reader_init(&reader, &guest->file);
	while (perf_reader_next(&reader, &record, &later) > 0) {
		if (record.raw.type != SIDEBAND_RECORD_VCPU || record.body.len < sizeof(vcpu))
			continue;
		memcpy(&vcpu, record.body.data, sizeof(vcpu));
		perf_machine_set_vcpu(machine, vcpu.tid, vcpu.vcpu);
		guest->vcpu_count = MAX(guest->vcpu_count, MIN(vcpu.vcpu, PERF_CPUS_MAX - 1) + 1);
		if (!vcpu.ratio || (clock.ratio && vcpu.vcpu != clock.vcpu))
			continue;
		if (clock.ratio)
			add_reading(&guest->tsc, &clock, record.at.time - 1);
		clock = vcpu;
		add_reading(&guest->tsc, &clock, time = record.at.time);
	}
	if (clock.ratio)
		add_reading(&guest->tsc, &clock, time + long_after);
	tsc_map_sort(&guest->tsc);
}

int guest_data_open(struct guest_data *guest, struct perf_machines *machines, struct error *err)
{
	struct perf_machine *machine = perf_machines_get(machines, guest->pid);
	int ret = perf_file_open(&guest->file, guest->path, err);

	if (ret)
		return ret;
	if (!guest->file.events->len)
		return fail(err, ENODATA, "%s has no events", guest->path);
	if (g_hash_table_size(machine->vcpus))
		return fail(err, EEXIST, "VM %d has been injected already; leave out --guest-data",
			    guest->pid);
	machine->has_sideband = true;
	perf_machines_add_file(machines, &guest->file, guest->pid);
	guest->is_sideband = !strcmp(perf_file_event(&guest->file, 0)->name, SIDEBAND_EVENT);
	if (guest->is_sideband)
		read_vcpus(guest, machine);
	return 0;
}

static uint64_t host_time(const struct guest_data *guest, const struct perf_clock *host,
			  uint64_t time)
{
	if (guest->file.clock.mult)
		time = perf_clock_tsc(&guest->file.clock, time);
	if (!guest->is_sideband)
		time = tsc_map_to_host(&guest->tsc, time);
	/* The host's clock starts well after its TSC does. */
	return MAX((int64_t)(host->mult ? perf_clock_ns(host, time) : time), 1);
}

void guest_data_convert(const struct guest_data *guest, const struct perf_clock *host,
			struct perf_record *record)
{
	const struct perf_id *id = perf_file_id(&guest->file, record->at.id);
	unsigned int cpumode = perf_record_cpumode(record);

	record->raw.misc ^=
		cpumode ^ (cpumode == PERF_RECORD_MISC_USER ? PERF_RECORD_MISC_GUEST_USER :
							      PERF_RECORD_MISC_GUEST_KERNEL);
	record->raw.in_place = false;
	record->machine_pid = guest->pid;
	record->vcpu = record->at.cpu == -1 && id ? id->cpu : record->at.cpu;
	if ((uint32_t)record->vcpu >= PERF_CPUS_MAX)
		record->vcpu = -1;
	record->at.cpu = -1;
	if (record->at.time)
		record->at.time = host_time(guest, host, record->at.time);
}

struct merged_input {
	struct perf_reader reader;
	struct guest_data *guest;
	struct perf_record next;
	bool has_next;
};

static void advance(struct merged_reader *reader, struct merged_input *input)
{
	struct error fault;
	int ret;

	do
		ret = perf_reader_next(&input->reader, &input->next, &fault);
	while (ret > 0 && input->guest && input->next.raw.type >= PERF_RECORD_USER_FIRST);
	input->has_next = ret > 0;
	if (ret > 0 && input->guest)
		guest_data_convert(input->guest, &reader->inputs->reader.file->clock, &input->next);
	if (ret < 0 && !reader->status) {
		reader->status = ret;
		reader->fault = fault;
	}
}

void merged_reader_init(struct merged_reader *reader, struct perf_file *host,
			const GPtrArray *guests, const struct perf_machines *machines)
{
	*reader = (struct merged_reader){ .count = 1 + (guests ? guests->len : 0),
					  .machines = machines };
	reader->inputs = g_new0(struct merged_input, reader->count);
	reader->host_cpus = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	for (unsigned int i = 0; i < reader->count; i++) {
		struct merged_input *input = &reader->inputs[i];

		input->guest = i ? guests->pdata[i - 1] : NULL;
		perf_reader_init(&input->reader, i ? &input->guest->file : host);
		advance(reader, input);
	}
}

void merged_reader_release(struct merged_reader *reader)
{
	while (reader->count)
		perf_reader_release(&reader->inputs[--reader->count].reader);
	g_clear_pointer(&reader->inputs, g_free);
	g_clear_pointer(&reader->host_cpus, g_hash_table_unref);
}

/* Any record that a vCPU's thread causes shows where it runs. */
static void place_on_cpu(struct merged_reader *reader, struct perf_record *record, bool is_guests)
{
	const struct perf_machine *guest =
		perf_machines_find_guest(reader->machines, record->at.pid);
	uint64_t key = (uint64_t)record->machine_pid << 32 | (uint32_t)record->vcpu;

	if (is_guests) {
		record->at.cpu = GPOINTER_TO_INT(g_hash_table_lookup(reader->host_cpus, &key)) - 1;
	} else if (guest && record->at.time && (uint32_t)record->at.cpu < PERF_CPUS_MAX) {
		key = (uint64_t)guest->pid << 32 |
		      (uint32_t)perf_machine_vcpu(guest,
						  &(struct perf_thread){ .tid = record->at.tid });
		if ((int32_t)key != -1)
			g_hash_table_insert(reader->host_cpus, g_memdup2(&key, sizeof(key)),
					    GINT_TO_POINTER(record->at.cpu + 1));
	}
}

int merged_reader_next(struct merged_reader *reader, struct perf_record **record,
		       struct guest_data **from, struct error *err)
{
	struct merged_input *first = NULL;

	if (reader->given)
		advance(reader, reader->given);
	for (struct merged_input *in = reader->inputs; in < reader->inputs + reader->count; in++)
		if (in->has_next && (!first || in->next.at.time < first->next.at.time))
			first = in;
	reader->given = first;
	if (!first) {
		*err = reader->fault;
		return reader->status;
	}
	if (reader->count > 1)
		place_on_cpu(reader, &first->next, first->guest);
	*record = &first->next;
	*from = first->guest;
	return 1;
}
