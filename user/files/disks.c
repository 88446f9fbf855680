// SPDX-License-Identifier: GPL-2.0
#include "files/disks.h"

#include <errno.h>

#include "base/jail.h"

#define IMAGES_MAX 256
#define TIMEOUT_MS 5000
#define FAILURES_MAX 2 /* crashes and timeouts, after which an image is left alone */
#define RESCAN_US (10 * G_USEC_PER_SEC)

struct disk {
	struct image image;
	char *name;
	bool is_backing;
	unsigned int failures;
};

struct disks {
	struct opener *opener;
	uint32_t vm;
	GPtrArray *all; /* struct disk */
	GArray *volumes;
	struct jail jail;
	int64_t scanned;
};

/* The pointers hold in the child, which is forked after they are made. */
struct question {
	struct image *probe;
	struct volume volume;
	uint64_t inode;
	char path[PATH_MAX];
};

static filesystem_find_fn *driver_of(const struct volume *volume)
{
	if (g_str_has_prefix(volume->type, "ext"))
		return ext4_find;
	return strcmp(volume->type, "xfs") ? NULL : xfs_find;
}

static struct disk *disk_of(struct image *image)
{
	return (struct disk *)((char *)image - offsetof(struct disk, image));
}

static void answer(void *ctx, const void *bytes, GByteArray *out)
{
	g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
	const struct question *q = bytes;
	struct disk_inode inode = { .number = q->inode };

	if (q->probe) {
		volumes_probe(q->probe, out);
	} else if (driver_of(&q->volume)(&q->volume, q->path, &inode, extents)) {
		inode.extent_count = extents->len;
		g_byte_array_append(out, (const uint8_t *)&inode, sizeof(inode));
		g_byte_array_append(out, (const uint8_t *)extents->data,
				    extents->len * sizeof(struct extent));
	}
}

static GByteArray *ask(struct disks *disks, struct disk *disk, const struct question *question)
{
	int fds[IMAGES_MAX];
	GByteArray *reply;

	if (disk->failures >= FAILURES_MAX)
		return NULL;
	for (unsigned int i = 0; i < disks->all->len; i++)
		fds[i] = ((struct disk *)disks->all->pdata[i])->image.fd;
	if (!disks->jail.pid && jail_start(&disks->jail, answer, NULL, fds, disks->all->len))
		return NULL;
	reply = jail_ask(&disks->jail, question, sizeof(*question), TIMEOUT_MS);
	disk->failures += !reply;
	return reply;
}

static void disk_free(void *pointer)
{
	struct disk *disk = pointer;

	image_release(&disk->image);
	g_free(disk->name);
	g_free(disk);
}

struct disks *disks_new(struct opener *opener, uint32_t vm)
{
	struct disks *disks = g_new0(struct disks, 1);

	disks->opener = opener;
	disks->vm = vm;
	disks->all = g_ptr_array_new_with_free_func(disk_free);
	disks->volumes = g_array_new(FALSE, FALSE, sizeof(struct volume));
	return disks;
}

void disks_rest(struct disks *disks)
{
	jail_release(&disks->jail);
}

void disks_free(struct disks *disks)
{
	disks_rest(disks);
	g_ptr_array_unref(disks->all);
	g_array_unref(disks->volumes);
	g_free(disks);
}

static void open_images(struct disks *disks)
{
	struct open_request request = { .kind = OPEN_DISK, .vm = disks->vm };
	struct open_reply reply = {};

	for (; request.index < IMAGES_MAX; request.index++) {
		int fd = disks->opener->open(disks->opener, &request, &reply);
		struct disk *disk;

		if (fd == -ERANGE)
			return;
		if (fd < 0)
			continue;
		disk = g_new0(struct disk, 1);
		disk->name = g_strndup(reply.name, sizeof(reply.name));
		image_init(&disk->image, fd);
		g_ptr_array_add(disks->all, disk);
	}
}

static bool stands_on(const struct image *image, const struct image *base)
{
	while (image && image != base)
		image = image->backing;
	return image;
}

/* The VMM may have reached the file by a link: then its last name will do, if no other has it. */
static struct disk *find_backing(const struct disks *disks, const struct disk *overlay)
{
	g_autofree char *folder = g_path_get_dirname(overlay->name);
	g_autofree char *root = g_build_filename("/", folder, NULL);
	g_autofree char *path = g_canonicalize_filename(overlay->image.backing_name, root);
	struct disk *namesake = NULL;
	unsigned int namesakes = 0;

	for (unsigned int i = 0; i < disks->all->len; i++) {
		struct disk *disk = disks->all->pdata[i];

		if (stands_on(&disk->image, &overlay->image))
			continue;
		if (!strcmp(disk->name, path))
			return disk;
		if (g_str_has_suffix(disk->name, strrchr(path, '/'))) {
			namesake = disk;
			namesakes++;
		}
	}
	return namesakes == 1 ? namesake : NULL;
}

static void link_backing(const struct disks *disks, struct disk *overlay)
{
	struct disk *base = find_backing(disks, overlay);

	if (!base) {
		overlay->image.problem = "has a backing file that the VMM does not have open";
		return;
	}
	if (overlay->image.backing_is_raw)
		image_make_raw(&base->image);
	overlay->image.backing = &base->image;
	base->is_backing = true;
}

static void add_volumes(struct disks *disks, struct disk *disk)
{
	g_autoptr(GByteArray) reply = ask(disks, disk, &(struct question){ .probe = &disk->image });

	for (size_t i = 0; reply && i < MIN(reply->len / sizeof(struct volume), VOLUMES_MAX); i++) {
		struct volume volume = ((struct volume *)reply->data)[i];

		volume.image = &disk->image;
		volume.type[sizeof(volume.type) - 1] = '\0';
		g_array_append_val(disks->volumes, volume);
	}
}

static void scan(struct disks *disks)
{
	disks_rest(disks);
	g_array_set_size(disks->volumes, 0);
	g_ptr_array_set_size(disks->all, 0);
	open_images(disks);
	for (unsigned int i = 0; i < disks->all->len; i++) {
		struct disk *disk = disks->all->pdata[i];

		if (disk->image.backing_name)
			link_backing(disks, disk);
	}
	for (unsigned int i = 0; i < disks->all->len; i++) {
		struct disk *disk = disks->all->pdata[i];

		if (!disk->is_backing && !disk->image.problem)
			add_volumes(disks, disk);
	}
	disks->scanned = g_get_monotonic_time();
}

/* Older kernels keep no UUID where it can be found: any file system may then be the one. */
static bool may_hold(const struct volume *volume, const struct guest_file *file)
{
	static const uint8_t unknown[sizeof(file->fs_uuid)];

	return driver_of(volume) && (!memcmp(file->fs_uuid, volume->uuid, sizeof(unknown)) ||
				     !memcmp(file->fs_uuid, unknown, sizeof(unknown)));
}

static const struct volume *volume_of(const struct disks *disks, const struct guest_file *file)
{
	for (unsigned int i = 0; i < disks->volumes->len; i++) {
		if (may_hold(&g_array_index(disks->volumes, struct volume, i), file))
			return &g_array_index(disks->volumes, struct volume, i);
	}
	return NULL;
}

void disks_prepare(struct disks *disks, const struct guest_file *file)
{
	/* Disks are plugged in and formatted while the guest runs. */
	if (!disks->scanned ||
	    (!volume_of(disks, file) && g_get_monotonic_time() - disks->scanned > RESCAN_US))
		scan(disks);
}

static bool find(struct disks *disks, const struct volume *volume, const char *path,
		 uint64_t number, struct disk_file *found)
{
	struct question question = { .volume = *volume, .inode = number };
	g_autoptr(GByteArray) reply = NULL;
	const struct disk_inode *inode;

	if (g_strlcpy(question.path, path, sizeof(question.path)) >= sizeof(question.path))
		return false;
	reply = ask(disks, disk_of(volume->image), &question);
	if (!reply || reply->len < sizeof(*inode))
		return false;
	inode = (const struct disk_inode *)reply->data;
	if (inode->extent_count != (reply->len - sizeof(*inode)) / sizeof(struct extent))
		return false;
	*found = (struct disk_file){ volume, g_memdup2(inode, reply->len) };
	return true;
}

/* ext4's seconds have two more bits elsewhere, so times compare by their low 32. */
static bool is_current(const struct disk_inode *inode, const struct guest_file *file)
{
	return inode->generation == file->generation && inode->size == file->size &&
	       (!file->mtime || (uint32_t)inode->mtime == (uint32_t)file->mtime);
}

bool disks_find_inode(struct disks *disks, const struct guest_file *file, struct disk_file *found)
{
	for (unsigned int i = 0; file->inode && i < disks->volumes->len; i++) {
		const struct volume *volume = &g_array_index(disks->volumes, struct volume, i);

		if (!may_hold(volume, file) || !find(disks, volume, "", file->inode, found))
			continue;
		if (is_current(found->inode, file))
			return true;
		disk_file_release(found);
	}
	return false;
}

bool disks_find_path(struct disks *disks, const char *path, unsigned int *next,
		     struct disk_file *found)
{
	while (path && *path && *next < disks->volumes->len) {
		const struct volume *volume = &g_array_index(disks->volumes, struct volume, *next);

		++*next;
		if (driver_of(volume) && find(disks, volume, path, 0, found))
			return true;
	}
	return false;
}

char *disks_problem(const struct disks *disks, const struct guest_file *file)
{
	static const char *const rootless[] = { "", "swap", "vfat", "iso9660", NULL };

	for (unsigned int i = 0; i < disks->all->len; i++) {
		const struct disk *disk = disks->all->pdata[i];

		if (disk->failures)
			return g_strdup_printf("%s has a damaged file system", disk->name);
		if (disk->image.problem && !volume_of(disks, file))
			return g_strdup_printf("%s %s", disk->name, disk->image.problem);
	}
	if (volume_of(disks, file))
		return NULL;
	for (unsigned int i = 0; i < disks->volumes->len; i++) {
		const struct volume *volume = &g_array_index(disks->volumes, struct volume, i);
		const char *name = disk_of(volume->image)->name;

		if (!strcmp(volume->type, "crypto_LUKS"))
			return g_strdup_printf("%s is encrypted", name);
		if (!driver_of(volume) && !g_strv_contains(rootless, volume->type))
			return g_strdup_printf("%s holds %s, not ext4 or XFS", name, volume->type);
	}
	return g_strdup("it is on no ext4 or XFS disk that the VMM has open");
}

bool disk_file_read(const struct disk_file *file, uint64_t offset, void *bytes, size_t len)
{
	return file->inode && extents_read(file->volume, file->inode->extents,
					   file->inode->extent_count, offset, bytes, len);
}

void disk_file_release(struct disk_file *file)
{
	g_free(file->inode);
	*file = (struct disk_file){};
}
