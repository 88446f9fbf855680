// SPDX-License-Identifier: GPL-2.0
/* Paths, through the guest's dentries and mounts (fs/mount.h). */
#include <limits.h>

#include "guest/inode.h"

#define DEPTH_MAX 256
#define CHILDREN_MAX 16384

static void read_name(struct kernel *kernel, uint64_t dentry, char name[NAME_MAX + 1])
{
	guest_string(&kernel->space, read_field(kernel, dentry, DENTRY_NAME), name, NAME_MAX + 1);
}

char *dentry_path(struct kernel *kernel, uint64_t mnt, uint64_t dentry)
{
	g_autoptr(GString) path = g_string_new(NULL);
	uint64_t mount = mnt ? mnt - offset_of(kernel, MOUNT_MNT) : 0;
	char name[NAME_MAX + 1];

	guest_faulted(&kernel->space);
	for (int depth = 0; depth < DEPTH_MAX && path->len < PATH_MAX - sizeof(name); depth++) {
		uint64_t parent = read_field(kernel, dentry, DENTRY_PARENT);
		bool at_top = mount && dentry == read_field(kernel, mount, MOUNT_ROOT);

		if (at_top && read_field(kernel, mount, MOUNT_PARENT) != mount) {
			dentry = read_field(kernel, mount, MOUNT_POINT);
			mount = read_field(kernel, mount, MOUNT_PARENT);
			continue;
		}
		read_name(kernel, dentry, name);
		if (guest_faulted(&kernel->space))
			break;
		/* A file in no folder, such as a memfd, is its own parent and has a name. */
		if (at_top || parent == dentry)
			return path->len ? g_strdup(path->str) : g_strdup_printf("[%s]", name);
		g_string_prepend_c(g_string_prepend(path, name), '/');
		dentry = parent;
	}
	return NULL;
}

static uint64_t find_child(struct kernel *kernel, uint64_t dentry, const char *wanted)
{
	struct list_walk walk =
		LIST_WALK(dentry + offset_of(kernel, DENTRY_CHILDREN), CHILDREN_MAX);
	char name[NAME_MAX + 1];
	uint64_t child;

	while ((child = kernel_list_next(kernel, &walk, DENTRY_SIBLING))) {
		read_name(kernel, child, name);
		if (!strcmp(name, wanted) && read_field(kernel, child, DENTRY_INODE))
			break;
	}
	return child;
}

/* Steps onto whatever is mounted on *@dentry. */
static void cross_mount(struct kernel *kernel, uint64_t *mount, uint64_t *dentry)
{
	struct list_walk walk = LIST_WALK(*mount + offset_of(kernel, MOUNT_CHILDREN), CHILDREN_MAX);
	uint64_t child;

	while ((child = kernel_list_next(kernel, &walk, MOUNT_SIBLING))) {
		if (read_field(kernel, child, MOUNT_POINT) == *dentry) {
			*mount = child;
			*dentry = read_field(kernel, child, MOUNT_ROOT);
			return;
		}
	}
}

uint64_t dentry_lookup(struct kernel *kernel, uint64_t task, const char *const *names)
{
	uint64_t fs = read_field(kernel, task, TASK_FS);
	uint64_t mount = read_field(kernel, fs, FS_ROOT_MNT) - offset_of(kernel, MOUNT_MNT);
	uint64_t dentry = read_field(kernel, fs, FS_ROOT_DENTRY);

	for (; *names && dentry; names++) {
		dentry = find_child(kernel, dentry, *names);
		if (dentry)
			cross_mount(kernel, &mount, &dentry);
	}
	return dentry ? read_field(kernel, dentry, DENTRY_INODE) : 0;
}
