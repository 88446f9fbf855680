// SPDX-License-Identifier: GPL-2.0
#include "perfdata/meta.h"

#include <stddef.h>

static void event_free(void *data)
{
	struct perf_event *event = data;

	g_free(event->name);
	g_array_unref(event->ids);
	g_free(event);
}

static void build_id_clear(void *data)
{
	g_free(((struct perf_build_id *)data)->path);
}

void perf_meta_init(struct perf_file *file)
{
	file->events = g_ptr_array_new_with_free_func(event_free);
	file->ids = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	file->build_ids = g_array_new(false, false, sizeof(struct perf_build_id));
	g_array_set_clear_func(file->build_ids, build_id_clear);
}

void perf_meta_release(struct perf_file *file)
{
	g_clear_pointer(&file->events, g_ptr_array_unref);
	g_clear_pointer(&file->ids, g_hash_table_unref);
	g_clear_pointer(&file->build_ids, g_array_unref);
	g_clear_pointer(&file->pt_info, g_bytes_unref);
	for (int i = 0; i < PERF_FEATURE_KNOWN; i++)
		g_clear_pointer(&file->features[i], g_bytes_unref);
}

static void append_modifiers(GString *name, const struct perf_event_attr *a)
{
	g_autoptr(GString) mods = g_string_new(NULL);
	bool by_level = a->exclude_kernel || a->exclude_user || a->exclude_hv;

	if (by_level)
		g_string_append_printf(mods, "%s%s%s", a->exclude_kernel ? "" : "k",
				       a->exclude_user ? "" : "u", a->exclude_hv ? "" : "h");
	g_string_append_len(mods, "ppp", a->precise_ip);
	if (a->exclude_host || a->exclude_guest == (by_level || a->precise_ip))
		g_string_append_printf(mods, "%s%s", a->exclude_host ? "" : "H",
				       a->exclude_guest ? "" : "G");
	if (mods->len)
		g_string_append_printf(name, ":%s", mods->str);
}

char *perf_event_default_name(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",
	};
	GString *name;

	if (attr->type == PERF_TYPE_HARDWARE && attr->config < G_N_ELEMENTS(hardware))
		name = g_string_new(hardware[attr->config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < G_N_ELEMENTS(software))
		name = g_string_new(software[attr->config]);
	else if (attr->type == PERF_TYPE_RAW)
		g_string_printf(name = g_string_new(NULL), "raw 0x%llx", attr->config);
	else
		return g_strdup_printf("unknown attr type: %d", (int)attr->type);
	append_modifiers(name, attr);
	return g_string_free(name, false);
}

void perf_meta_add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
	struct perf_event *event = g_new0(struct perf_event, 1);

	memcpy(&event->attr, attr.data, MIN(attr.len, sizeof(event->attr)));
	event->attr.size = sizeof(event->attr);
	event->name = perf_event_default_name(&event->attr);
	event->ids = g_array_new(false, false, sizeof(uint64_t));
	event->index = file->events->len;
	g_ptr_array_add(file->events, event);
	while (cursor_left(&ids) >= sizeof(uint64_t)) {
		struct perf_id id = { cursor_le64(&ids), event, -1, -1, -1, .vcpu = -1 };

		if (perf_file_id(file, id.id))
			continue;
		g_array_append_val(event->ids, id.id);
		g_hash_table_add(file->ids, g_memdup2(&id, sizeof(id)));
	}
}

static void rename_event(struct perf_event *event, struct cursor name)
{
	g_free(event->name);
	event->name = perf_string(name);
}

static bool add_build_id(struct perf_file *file, uint16_t misc, struct cursor c)
{
	struct perf_build_id entry = { .machine_pid = cursor_le32(&c) };
	const uint8_t *bytes = cursor_take(&c, 24);

	if (!bytes)
		return false;
	entry.id = build_id_make(bytes, misc & PERF_BUILD_ID_HAS_SIZE ? bytes[20] : BUILD_ID_MAX);
	entry.cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	entry.path = perf_string(c);
	g_array_append_val(file->build_ids, entry);
	return true;
}

static bool read_build_ids(struct perf_file *file, struct cursor c)
{
	while (cursor_left(&c)) {
		uint16_t misc = cursor_uint(&c, 6) >> 32;
		uint64_t size = cursor_le16(&c);

		if (!add_build_id(file, misc,
				  perf_slice(&c, size - sizeof(struct perf_event_header))))
			return false;
	}
	return true;
}

static bool read_event_names(struct perf_file *file, struct cursor c)
{
	uint32_t count = cursor_le32(&c), attr_size = cursor_le32(&c);

	for (uint32_t i = 0; i < count && !c.overrun; i++) {
		const struct perf_id *id;
		struct cursor name, ids;
		uint64_t id_count;

		cursor_take(&c, attr_size);
		id_count = cursor_le32(&c);
		name = perf_slice(&c, cursor_le32(&c));
		ids = perf_slice(&c, id_count * sizeof(uint64_t));
		id = perf_file_id(file, cursor_le64(&ids));
		if (!c.overrun && (id || i < file->events->len))
			rename_event(id ? id->event : perf_file_event(file, i), name);
	}
	return !c.overrun;
}

bool perf_meta_add_feature(struct perf_file *file, uint64_t feature, struct cursor bytes)
{
	if (feature >= PERF_FEATURE_KNOWN || file->features[feature])
		return true;
	file->features[feature] = g_bytes_new(bytes.data, bytes.len);
	if (feature == PERF_FEATURE_BUILD_ID)
		return read_build_ids(file, bytes);
	return feature != PERF_FEATURE_EVENT_DESC || read_event_names(file, bytes);
}

char *perf_meta_arch(const struct perf_file *file)
{
	struct cursor c = {};

	if (!file->features[PERF_FEATURE_ARCH])
		return NULL;
	c.data = g_bytes_get_data(file->features[PERF_FEATURE_ARCH], &c.len);
	return perf_string(perf_slice(&c, cursor_le32(&c)));
}

static bool read_attr(struct perf_file *file, struct cursor c)
{
	struct cursor peek = c, attr;
	uint32_t size = cursor_le64(&peek) >> 32;

	attr = perf_slice(&c, size ?: PERF_ATTR_SIZE_VER0);
	if (attr.len < PERF_ATTR_SIZE_VER0)
		return false;
	perf_meta_add_event(file, attr, c);
	return true;
}

static bool read_id_index(struct perf_file *file, struct cursor c)
{
	uint64_t count = cursor_le64(&c);
	struct cursor entries = perf_slice(&c, MIN(count, PERF_RECORD_MAX_SIZE) * 32);
	bool has_guests = cursor_left(&c) >= count * 16;

	while (cursor_left(&entries)) {
		struct perf_id unknown = {};
		struct perf_id *id = perf_file_id(file, cursor_le64(&entries)) ?: &unknown;

		id->idx = cursor_le64(&entries);
		id->cpu = cursor_le64(&entries);
		id->tid = cursor_le64(&entries);
		if (has_guests) {
			id->machine_pid = cursor_le64(&c);
			id->vcpu = cursor_le64(&c);
		}
	}
	return !c.overrun;
}

static bool read_clock(struct perf_file *file, struct cursor c)
{
	struct perf_clock clock = { .has_zero = 1 };

	memcpy(&clock, c.data, MIN(c.len, sizeof(clock)));
	if (c.len < offsetof(struct perf_clock, cycles) || clock.shift > 63)
		return false;
	if (clock.has_zero)
		file->clock = clock;
	return true;
}

static bool read_event_update(struct perf_file *file, struct cursor c)
{
	uint64_t what = cursor_le64(&c);
	const struct perf_id *id = perf_file_id(file, cursor_le64(&c));

	if (id && what == PERF_EVENT_UPDATE_NAME)
		rename_event(id->event, c);
	return !c.overrun;
}

bool perf_meta_absorb(struct perf_file *file, uint32_t type, uint16_t misc, struct cursor body)
{
	uint64_t feature;

	switch (type) {
	case PERF_RECORD_HEADER_ATTR:
		return read_attr(file, body);
	case PERF_RECORD_HEADER_BUILD_ID:
		return add_build_id(file, misc, body);
	case PERF_RECORD_ID_INDEX:
		return read_id_index(file, body);
	case PERF_RECORD_TIME_CONV:
		return read_clock(file, body);
	case PERF_RECORD_EVENT_UPDATE:
		return read_event_update(file, body);
	case PERF_RECORD_HEADER_FEATURE:
		feature = cursor_le64(&body);
		return !body.overrun &&
		       perf_meta_add_feature(file, feature, perf_slice(&body, cursor_left(&body)));
	case PERF_RECORD_AUXTRACE_INFO:
		if ((uint32_t)cursor_le64(&body) == PERF_AUXTRACE_INTEL_PT && !file->pt_info)
			file->pt_info = g_bytes_new(body.data + body.off, cursor_left(&body));
		return !body.overrun;
	}
	return true;
}
