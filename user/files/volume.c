// SPDX-License-Identifier: GPL-2.0
#include "files/volume.h"

bool volume_read(const struct volume *volume, uint64_t offset, void *bytes, size_t len)
{
	return offset <= volume->size && len <= volume->size - offset &&
	       image_read(volume->image, volume->start + offset, bytes, len);
}

static const struct extent *extent_at(const struct extent *extents, size_t count, uint64_t offset)
{
	if (!count)
		return NULL;
	for (; count > 1; count -= count / 2) {
		if (extents[count / 2].offset <= offset)
			extents += count / 2;
	}
	return offset - extents->offset < extents->len ? extents : NULL;
}

bool extents_read(const struct volume *volume, const struct extent *extents, size_t count,
		  uint64_t offset, void *bytes, size_t len)
{
	for (size_t done = 0, n; done < len; done += n) {
		const struct extent *extent = extent_at(extents, count, offset + done);
		uint64_t within;

		if (!extent)
			return false;
		within = offset + done - extent->offset;
		n = MIN(len - done, extent->len - within);
		if (!volume_read(volume, extent->at + within, (uint8_t *)bytes + done, n))
			return false;
	}
	return true;
}

bool extents_add(GArray *extents, struct extent next)
{
	if (extents->len) {
		struct extent *last = &g_array_index(extents, struct extent, extents->len - 1);

		if (next.offset < last->offset + last->len)
			return false;
		if (next.offset == last->offset + last->len && next.at == last->at + last->len) {
			last->len += next.len;
			return true;
		}
	}
	g_array_append_val(extents, next);
	return extents->len <= EXTENTS_MAX;
}
