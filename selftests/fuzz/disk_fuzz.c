// SPDX-License-Identifier: GPL-2.0
/* A disk image, through the readers that are guestcc's own: qcow2 and XFS. */
#include <sys/mman.h>
#include <unistd.h>

#include "files/volume.h"

static void find(const struct volume *volume, const char *path, uint64_t number)
{
	g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
	struct disk_inode inode = { .number = number };
	uint8_t bytes[5000];

	if (xfs_find(volume, path, &inode, extents))
		extents_read(volume, (struct extent *)extents->data, extents->len, 0, bytes,
			     sizeof(bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("disk", 0);
	struct volume volume;
	struct image image;
	uint8_t bytes[3000];

	if (write(fd, data, size) != size)
		abort();
	image_init(&image, fd);
	for (int i = 0; i < 8; i++)
		image_read(&image, image.size / 8 * i, bytes, sizeof(bytes));
	volume = (struct volume){ &image, .size = image.size };
	find(&volume, "/link", 0);
	find(&volume, "", 67);
	image_release(&image);
	return 0;
}
