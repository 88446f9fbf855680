/* SPDX-License-Identifier: GPL-2.0 */
/* Events, ids and features, which come in a file's header but among a pipe's records. */
#ifndef PERFDATA_META_H
#define PERFDATA_META_H

#include "perfdata/file.h"

void perf_meta_init(struct perf_file *file);
void perf_meta_release(struct perf_file *file);

void perf_meta_add_event(struct perf_file *file, struct cursor attr, struct cursor ids);
/* These return false if the bytes make no sense. */
bool perf_meta_add_feature(struct perf_file *file, uint64_t feature, struct cursor bytes);
/* Takes what a record of perf's own says about the file. Other types are ignored. */
bool perf_meta_absorb(struct perf_file *file, uint32_t type, uint16_t misc, struct cursor body);

/* The recording machine's "uname -m", which the caller frees, or NULL. */
char *perf_meta_arch(const struct perf_file *file);
/* perf's name for an event that the file does not name. The caller frees it. */
char *perf_event_default_name(const struct perf_event_attr *attr);

/* The rest of @c up to a NUL, which the caller frees. */
static inline char *perf_string(struct cursor c)
{
	return c.overrun || !cursor_left(&c) ?
		       g_strdup("") :
		       g_strndup((const char *)c.data + c.off, cursor_left(&c));
}

/* Steps over the next @len bytes and returns a cursor on them, empty if they are not there. */
static inline struct cursor perf_slice(struct cursor *c, uint64_t len)
{
	const uint8_t *data = cursor_take(c, len);

	return (struct cursor){ .data = data, .len = data ? len : 0 };
}

#endif
