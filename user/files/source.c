// SPDX-License-Identifier: GPL-2.0
#include "files/source.h"

static size_t to_page_end(uint64_t offset, size_t len)
{
	return MIN(len, FILE_PAGE - offset % FILE_PAGE);
}

static bool read_in_page(const struct source *source, uint64_t offset, void *bytes, size_t len)
{
	const struct guest_file *ram = source->ram;
	uint8_t page[FILE_PAGE];

	if (ram && ram->read_page(ram->ctx, offset - offset % FILE_PAGE, page))
		return memcpy(bytes, page + offset % FILE_PAGE, len);
	return source->disk && disk_file_read(source->disk, offset, bytes, len);
}

bool source_read(const struct source *source, uint64_t offset, void *bytes, size_t len)
{
	if (offset > source->size || len > source->size - offset)
		return false;
	if (source->memory)
		return memcpy(bytes, source->memory + offset, len);
	if (source->fd >= 0)
		return read_exactly(source->fd, offset, bytes, len);
	if (source->disk && !source->ram)
		return disk_file_read(source->disk, offset, bytes, len);
	for (size_t done = 0, n; done < len; done += n) {
		n = to_page_end(offset + done, len - done);
		if (!read_in_page(source, offset + done, (uint8_t *)bytes + done, n))
			return false;
	}
	return true;
}

static size_t page_of(const struct excerpt *excerpt, uint64_t at)
{
	return (excerpt->offset % FILE_PAGE + at) / FILE_PAGE;
}

bool source_copy(const struct source *source, uint64_t offset, uint64_t size,
		 struct excerpt *excerpt)
{
	size_t pages = 0, missing = 0;

	if (!size || offset > source->size || size > source->size - offset)
		return false;
	*excerpt = (struct excerpt){ .bytes = g_malloc0(size), .offset = offset, .size = size };
	if (!source->ram && source_read(source, offset, excerpt->bytes, size))
		return true;
	excerpt->holes = g_malloc0(page_of(excerpt, size) + 1);
	for (size_t done = 0, n; done < size; done += n, pages++) {
		n = to_page_end(offset + done, size - done);
		excerpt->holes[pages] =
			!source_read(source, offset + done, excerpt->bytes + done, n);
		missing += excerpt->holes[pages];
	}
	if (!missing)
		g_clear_pointer(&excerpt->holes, g_free);
	if (missing == pages)
		excerpt_release(excerpt);
	return missing != pages;
}

const uint8_t *excerpt_at(const struct excerpt *excerpt, uint64_t at, uint64_t len)
{
	if (!len || at > excerpt->size || len > excerpt->size - at)
		return NULL;
	if (excerpt->holes && memchr(excerpt->holes + page_of(excerpt, at), 1,
				     page_of(excerpt, at + len - 1) - page_of(excerpt, at) + 1))
		return NULL;
	return excerpt->bytes + at;
}

void excerpt_release(struct excerpt *excerpt)
{
	g_free(excerpt->bytes);
	g_free(excerpt->holes);
	*excerpt = (struct excerpt){};
}
