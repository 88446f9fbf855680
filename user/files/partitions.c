// SPDX-License-Identifier: GPL-2.0
/*
 * Partition tables and superblocks, by libblkid. It reads only from a descriptor, so it is given a
 * sparse copy of the image that holds the places where these lie.
 */
#include <blkid.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/scoped.h"
#include "files/volume.h"

#define SECTOR 512 /* blkid's unit, whatever the disk's */
#define HEAD (128 << 10) /* covers a GPT and the superblocks of Linux's file systems */

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(blkid_probe, blkid_free_probe, NULL)

static bool copy(struct image *image, int fd, uint64_t offset, uint8_t *bytes, size_t len)
{
	return image_read(image, offset, bytes, len) && pwrite(fd, bytes, len, offset) == len;
}

static bool copy_head(struct image *image, int fd, uint64_t offset, uint64_t size)
{
	g_autofree uint8_t *bytes = g_malloc(HEAD);

	return copy(image, fd, offset, bytes, MIN(size, HEAD));
}

/* The first sector of the extended partition in an MBR or one of its links, or 0. */
static uint64_t extended_start(const uint8_t *table)
{
	for (const uint8_t *entry = table + 446; entry < table + 510; entry += 16) {
		if (entry[4] == 0x05 || entry[4] == 0x0f || entry[4] == 0x85)
			return cursor_le32(&(struct cursor){ entry + 8, 4 });
	}
	return 0;
}

/* Each logical partition has a table of its own, somewhere on the disk. */
static void copy_logical_tables(struct image *image, int fd, unsigned int sector)
{
	uint8_t table[SECTOR];
	uint64_t base, next = 0;

	if (!image_read(image, 0, table, sizeof(table)))
		return;
	base = extended_start(table);
	for (int i = 0; base && (next || !i) && i < VOLUMES_MAX; i++) {
		if (!copy(image, fd, (base + next) * sector, table, sizeof(table)))
			return;
		next = extended_start(table);
	}
}

static void probe_volume(struct image *image, int fd, uint64_t start, uint64_t size,
			 GByteArray *volumes)
{
	struct volume volume = { .image = image, .start = start, .size = size };
	g_auto(blkid_probe) probe = blkid_new_probe();
	const char *value;
	size_t len;

	if (!probe || !size || !copy_head(image, fd, start, size) ||
	    blkid_probe_set_device(probe, fd, start, size))
		return;
	blkid_probe_set_superblocks_flags(probe, BLKID_SUBLKS_TYPE | BLKID_SUBLKS_UUIDRAW);
	if (!blkid_do_fullprobe(probe) && !blkid_probe_lookup_value(probe, "TYPE", &value, NULL))
		g_strlcpy(volume.type, value, sizeof(volume.type));
	if (!blkid_probe_lookup_value(probe, "UUID_RAW", &value, &len) &&
	    len == sizeof(volume.uuid))
		memcpy(volume.uuid, value, len);
	g_byte_array_append(volumes, (const uint8_t *)&volume, sizeof(volume));
}

static void probe_partitions(struct image *image, int fd, unsigned int sector, GByteArray *volumes)
{
	g_auto(blkid_probe) probe = blkid_new_probe();
	blkid_partlist list;

	copy_logical_tables(image, fd, sector);
	if (!probe || blkid_probe_set_device(probe, fd, 0, 0) ||
	    blkid_probe_set_sectorsize(probe, sector))
		return;
	list = blkid_probe_get_partitions(probe);
	for (int i = 0; list && i < MIN(blkid_partlist_numof_partitions(list), VOLUMES_MAX); i++) {
		blkid_partition part = blkid_partlist_get_partition(list, i);

		if (!blkid_partition_is_extended(part))
			probe_volume(image, fd, (uint64_t)blkid_partition_get_start(part) * SECTOR,
				     (uint64_t)blkid_partition_get_size(part) * SECTOR, volumes);
	}
}

void volumes_probe(struct image *image, GByteArray *volumes)
{
	SCOPED_FD fd = memfd_create("disk", MFD_CLOEXEC);
	size_t before = volumes->len;

	if (fd < 0 || ftruncate(fd, image->size) || !copy_head(image, fd, 0, image->size))
		return;
	probe_partitions(image, fd, SECTOR, volumes);
	if (volumes->len == before)
		probe_partitions(image, fd, 4096, volumes);
	if (volumes->len == before)
		probe_volume(image, fd, 0, image->size, volumes);
}
