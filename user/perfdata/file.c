// SPDX-License-Identifier: GPL-2.0
#include "perfdata/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/scoped.h"
#include "perfdata/meta.h"
#include "perfdata/stream.h"

/* The largest that users bring is the tracing data of a kernel with all its symbols. */
#define SECTION_MAX (256 << 20)

bool perf_is_magic(const void *bytes, size_t len)
{
	return len >= 8 && (!memcmp(bytes, PERF_MAGIC, 8) || !memcmp(bytes, PERF_MAGIC_SWAPPED, 8));
}

static struct perf_part *main_part(const struct perf_file *file)
{
	return &g_array_index(file->parts, struct perf_part, 0);
}

bool perf_file_read(const struct perf_file *file, void *to, uint64_t len, uint64_t offset)
{
	return pread(main_part(file)->fd, to, len, offset) == (ssize_t)len;
}

/* NULL if the section is not within the file. */
static void *read_section(const struct perf_file *file, struct perf_section section, uint64_t size)
{
	g_autofree void *bytes = NULL;

	if (section.size > MIN(size, SECTION_MAX))
		return NULL;
	bytes = g_malloc(section.size + 1);
	if (!perf_file_read(file, bytes, section.size, section.offset))
		return NULL;
	return g_steal_pointer(&bytes);
}

static int read_events(struct perf_file *file, const struct perf_header *header, uint64_t size,
		       struct error *err)
{
	g_autofree uint8_t *bytes = read_section(file, header->attrs, size);
	struct cursor c = { .data = bytes, .len = header->attrs.size };

	if (!bytes || header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct perf_section))
		return fail(err, EINVAL,
			    "%s: the event table at offset %#" PRIx64 " is cut or damaged",
			    file->name, header->attrs.offset);
	while (cursor_left(&c) >= header->attr_size) {
		struct cursor attr =
			perf_slice(&c, header->attr_size - sizeof(struct perf_section));
		struct perf_section where;
		g_autofree uint8_t *ids = NULL;

		where.offset = cursor_le64(&c);
		where.size = cursor_le64(&c);
		ids = read_section(file, where, size);
		if (!ids)
			return fail(err, EINVAL,
				    "%s: the event ids at offset %#" PRIx64 " are cut or damaged",
				    file->name, where.offset);
		size -= where.size; /* so that many events cannot all claim the same bytes */
		perf_meta_add_event(file, attr, (struct cursor){ .data = ids, .len = where.size });
	}
	return 0;
}

/* Damage here costs names at most, so it is reported only after the records. */
static void read_features(struct perf_file *file, const struct perf_header *header, uint64_t size)
{
	uint64_t entry = header->data.offset + header->data.size;

	for (int feature = 0; feature < PERF_FEATURE_KNOWN; feature++) {
		struct perf_section where = {};
		g_autofree uint8_t *bytes = NULL;

		if (!(header->features[0] >> feature & 1))
			continue;
		if (perf_file_read(file, &where, sizeof(where), entry))
			bytes = read_section(file, where, size);
		if (!bytes ||
		    !perf_meta_add_feature(file, feature, (struct cursor){ bytes, where.size })) {
			error_set(&file->damage,
				  "%s: header feature %d, listed at offset %#" PRIx64
				  ", is cut or damaged",
				  file->name, feature, entry);
			return;
		}
		entry += sizeof(where);
	}
}

static int read_header(struct perf_file *file, struct error *err)
{
	struct perf_part *part = main_part(file);
	struct perf_header header = {};
	ssize_t got = pread(part->fd, &header, sizeof(header), 0);
	uint64_t size = part->end;
	int ret;

	if (got < 0)
		return fail_errno(err, "cannot read %s", file->name);
	if (!perf_is_magic(&header, got))
		return fail(err, EINVAL, "%s is not a perf.data", file->name);
	if (memcmp(header.magic, PERF_MAGIC, 8))
		return fail(err, ENOTSUP,
			    "%s was recorded on a big-endian machine; read it with perf",
			    file->name);
	if (got >= PERF_PIPE_HEADER_SIZE && header.size == PERF_PIPE_HEADER_SIZE) {
		part->start = PERF_PIPE_HEADER_SIZE;
		return 0;
	}
	if (got < (ssize_t)sizeof(header) || header.size < sizeof(header))
		return fail(err, EINVAL, "%s: the header is cut or damaged at offset %#zx",
			    file->name, MIN((size_t)got, offsetof(struct perf_header, size)));
	ret = read_events(file, &header, size, err);
	if (ret)
		return ret;
	part->start = MIN(header.data.offset, size);
	if (!header.data.size && part->start < size && !file->dir) {
		error_set(&file->damage,
			  "%s ends at offset %#" PRIx64 " unfinished: was perf killed?", file->name,
			  size);
		return 0;
	}
	if (__builtin_add_overflow(header.data.offset, header.data.size, &part->promised_end))
		part->promised_end = UINT64_MAX;
	part->end = MIN(part->promised_end, size);
	read_features(file, &header, size);
	return 0;
}

/* Takes @fd, even if it fails. */
static int add_part(struct perf_file *file, int fd, struct error *err)
{
	struct perf_part part = { .fd = fd };
	struct stat st;

	if (fd < 0)
		return fail_errno(err, "cannot open %s", file->name);
	if (!fstat(fd, &st))
		part.end = part.promised_end = st.st_size;
	g_array_append_val(file->parts, part);
	return 0;
}

static int add_thread_parts(struct perf_file *file, struct error *err)
{
	for (int i = 0;; i++) {
		g_autofree char *path = g_strdup_printf("%s/data.%d", file->dir, i);
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		if (fd < 0)
			return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", path);
		add_part(file, fd, err);
	}
}

/* A pipe describes itself in its first records, and so does a file's trace. */
static void read_prelude(struct perf_file *file)
{
	SCOPED(perf_stream) stream = {};
	struct perf_raw raw;
	struct error later; /* whoever reads the records meets the same fault */

	perf_stream_init(&stream, file, 0);
	while (perf_stream_next(&stream, &raw, &later) > 0)
		if (raw.type == PERF_RECORD_SAMPLE || raw.type == PERF_RECORD_AUXTRACE)
			break;
}

/* Returns a descriptor. A trace is read twice and out of order, which a pipe does not allow. */
static int spool(const char *name, int fd, const void *head, size_t head_len, struct error *err)
{
	const char *dir = g_getenv("TMPDIR") ?: "/var/tmp";
	SCOPED_FD copy = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char buffer[1 << 16];
	ssize_t len = 0;

	if (copy >= 0 && (!head_len || write(copy, head, head_len) == (ssize_t)head_len)) {
		errno = ENOSPC; /* what a short write means */
		while ((len = read(fd, buffer, sizeof(buffer))) > 0 &&
		       write(copy, buffer, len) == len)
			;
		if (!len)
			return g_steal_fd(&copy);
	}
	return fail_errno(err, "cannot copy %s to a temporary file in %s (TMPDIR)", name, dir);
}

int perf_file_open_fd(struct perf_file *file, const char *name, int fd, const void *head,
		      size_t head_len, struct error *err)
{
	struct stat st;
	int ret;

	file->name = g_strdup(name);
	file->parts = g_array_new(false, false, sizeof(struct perf_part));
	perf_meta_init(file);
	if (fstat(fd, &st))
		return fail_errno(err, "cannot read %s", name);
	if (S_ISDIR(st.st_mode)) {
		file->dir = g_strdup(name);
		fd = openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0)
			return fail_errno(err, "%s is no perf.data directory: %s/data", name, name);
	} else if (S_ISREG(st.st_mode)) {
		fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	} else if ((fd = spool(name, fd, head, head_len, err)) < 0) {
		return fd;
	}
	ret = add_part(file, fd, err) ?: read_header(file, err);
	if (!ret && file->dir)
		ret = add_thread_parts(file, err);
	if (!ret)
		read_prelude(file);
	return ret;
}

int perf_file_open(struct perf_file *file, const char *path, struct error *err)
{
	SCOPED_FD fd = -1;

	if (!strcmp(path, "-"))
		return perf_file_open_fd(file, "standard input", STDIN_FILENO, NULL, 0, err);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, "cannot open %s", path);
	return perf_file_open_fd(file, path, fd, NULL, 0, err);
}

void perf_file_release(struct perf_file *file)
{
	for (unsigned int i = 0; file->parts && i < file->parts->len; i++)
		close(g_array_index(file->parts, struct perf_part, i).fd);
	g_clear_pointer(&file->parts, g_array_unref);
	g_clear_pointer(&file->name, g_free);
	g_clear_pointer(&file->dir, g_free);
	perf_meta_release(file);
}
