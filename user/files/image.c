// SPDX-License-Identifier: GPL-2.0
/* The qcow2 layout is that of QEMU's docs/interop/qcow2.txt. */
#include "files/image.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "files/bigendian.h"

#define QCOW2_MAGIC 0x514649fb
#define BACKING_FORMAT_EXTENSION 0xe2792aca

/* Incompatible features. */
#define DIRTY 1 /* only the reference counts are stale */
#define COMPRESSION_TYPE 8
#define EXTENDED_L2 16

#define ENTRY_OFFSET 0x00fffffffffffe00ULL
#define ENTRY_ZERO 1
#define ENTRY_COMPRESSED (1ULL << 62)

bool read_exactly(int fd, uint64_t offset, void *bytes, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = pread(fd, (char *)bytes + done, len - done, offset + done);

		if (!n || (n < 0 && errno != EINTR))
			return false;
		done += MAX(n, 0);
	}
	return true;
}

static bool names_raw_backing(const uint8_t *header, size_t len, uint64_t at)
{
	for (; at + 12 <= len && be_field(header, at, 4); at += 8) {
		uint64_t size = be_field(header, at + 4, 4);

		if (be_field(header, at, 4) == BACKING_FORMAT_EXTENSION)
			return size == 3 && !memcmp(header + at + 8, "raw", 3);
		at += (size + 7) & ~7ULL;
	}
	return false;
}

static const char *parse_qcow2(struct image *image, const uint8_t *header, size_t len)
{
	uint32_t version = be_field(header, 4, 4), name_len = be_field(header, 16, 4);
	uint64_t features = version == 3 ? be_field(header, 72, 8) : 0;
	uint64_t name_at = be_field(header, 8, 8);

	image->cluster_bits = be_field(header, 20, 4);
	image->size = be_field(header, 24, 8);
	image->l1_count = be_field(header, 36, 4);
	image->l1_offset = be_field(header, 40, 8);
	image->extended_l2 = features & EXTENDED_L2;
	image->zstd = features & COMPRESSION_TYPE && header[104] == 1;
	if (be_field(header, 32, 4))
		return "is encrypted";
	if (version < 2 || version > 3 || features & ~(DIRTY | COMPRESSION_TYPE | EXTENDED_L2))
		return "uses a qcow2 feature that guestcc lacks";
	if (image->cluster_bits < 9 || image->cluster_bits > 21 || name_len > 1023 ||
	    image->size > INT64_MAX)
		return "has a damaged qcow2 header";
	if (!name_at || !name_len)
		return NULL;
	image->backing_name = g_malloc0(name_len + 1);
	image->backing_is_raw =
		names_raw_backing(header, len, version == 3 ? be_field(header, 100, 4) : 72);
	return read_exactly(image->fd, name_at, image->backing_name, name_len) ?
		       NULL :
		       "has a damaged qcow2 header";
}

void image_make_raw(struct image *image)
{
	off_t size = lseek(image->fd, 0, SEEK_END);

	g_free(image->backing_name);
	g_free(image->inflated);
	*image = (struct image){ .fd = image->fd, .size = MAX(size, 0) };
}

void image_init(struct image *image, int fd)
{
	uint8_t header[1024] = {};

	*image = (struct image){ .fd = fd };
	image_make_raw(image);
	if (!read_exactly(fd, 0, header, MIN(sizeof(header), image->size)))
		image->problem = "cannot be read";
	else if (be_field(header, 0, 4) == QCOW2_MAGIC)
		image->problem = parse_qcow2(image, header, sizeof(header));
}

void image_release(struct image *image)
{
	g_free(image->backing_name);
	g_free(image->inflated);
	close(image->fd);
}

static bool inflate_deflate(uint8_t *in, size_t in_len, uint8_t *out, size_t out_len)
{
	z_stream z = { .next_in = in, .avail_in = in_len, .next_out = out, .avail_out = out_len };

	if (inflateInit2(&z, -MAX_WBITS) != Z_OK)
		return false;
	inflate(&z, Z_FINISH);
	inflateEnd(&z);
	return !z.avail_out;
}

static bool inflate_zstd(const uint8_t *in, size_t in_len, uint8_t *out, size_t out_len)
{
	size_t frame = ZSTD_findFrameCompressedSize(in, in_len);

	return !ZSTD_isError(frame) && ZSTD_decompress(out, out_len, in, frame) == out_len;
}

static bool inflate_cluster(struct image *image, uint64_t entry)
{
	unsigned int offset_bits = 62 - (image->cluster_bits - 8);
	uint64_t at = entry & ((1ULL << offset_bits) - 1);
	uint64_t sectors = ((entry & (ENTRY_COMPRESSED - 1)) >> offset_bits) + 1;
	size_t size = 1UL << image->cluster_bits, stored = sectors * 512 - at % 512;
	g_autofree uint8_t *in = NULL;
	ssize_t len;

	if (image->inflated_entry == entry)
		return true;
	image->inflated_entry = 0;
	image->inflated = g_realloc(image->inflated, size);
	in = g_malloc(stored);
	/* The file may end within the last sector. */
	len = pread(image->fd, in, stored, at);
	if (len <= 0 || !(image->zstd ? inflate_zstd(in, len, image->inflated, size) :
					inflate_deflate(in, len, image->inflated, size)))
		return false;
	image->inflated_entry = entry;
	return true;
}

/* Leaves @entry zeroed if the cluster at @offset has no L2 table. */
static bool read_l2_entry(const struct image *image, uint64_t offset, uint8_t entry[16])
{
	size_t size = image->extended_l2 ? 16 : 8;
	uint64_t per_table = (1ULL << image->cluster_bits) / size, table;
	uint64_t cluster = offset >> image->cluster_bits;
	uint8_t l1[8];

	if (cluster / per_table >= image->l1_count ||
	    !read_exactly(image->fd, image->l1_offset + cluster / per_table * 8, l1, sizeof(l1)))
		return false;
	table = be_field(l1, 0, 8) & ENTRY_OFFSET;
	return !table || read_exactly(image->fd, table + cluster % per_table * size, entry, size);
}

static bool read_backing(const struct image *image, uint64_t offset, void *bytes, size_t len)
{
	memset(bytes, 0, len);
	if (!image->backing)
		return !image->backing_name;
	return offset >= image->backing->size ||
	       image_read(image->backing, offset, bytes, MIN(len, image->backing->size - offset));
}

/* The bytes lie within one cluster, or one of the 32 subclusters of an extended entry. */
static bool read_unit(struct image *image, uint64_t offset, void *bytes, size_t len)
{
	uint64_t within = offset & ((1ULL << image->cluster_bits) - 1), entry;
	uint8_t raw[16] = {};
	bool zero, allocated;

	if (!read_l2_entry(image, offset, raw))
		return false;
	entry = be_field(raw, 0, 8);
	if (entry & ENTRY_COMPRESSED)
		return inflate_cluster(image, entry) &&
		       memcpy(bytes, image->inflated + within, len);
	zero = entry & ENTRY_ZERO;
	allocated = entry & ENTRY_OFFSET;
	if (image->extended_l2) {
		uint64_t states = be_field(raw, 8, 8) >> (within >> (image->cluster_bits - 5));

		zero = states >> 32 & 1;
		allocated = states & 1;
	}
	if (zero)
		return memset(bytes, 0, len);
	if (!allocated)
		return read_backing(image, offset, bytes, len);
	return read_exactly(image->fd, (entry & ENTRY_OFFSET) + within, bytes, len);
}

bool image_read(struct image *image, uint64_t offset, void *bytes, size_t len)
{
	uint64_t unit;

	if (image->problem || offset > image->size || len > image->size - offset)
		return false;
	if (!image->cluster_bits)
		return read_exactly(image->fd, offset, bytes, len);
	unit = 1ULL << (image->cluster_bits - (image->extended_l2 ? 5 : 0));
	for (size_t done = 0, n; done < len; done += n) {
		n = MIN(len - done, unit - (offset + done) % unit);
		if (!read_unit(image, offset + done, (uint8_t *)bytes + done, n))
			return false;
	}
	return true;
}
