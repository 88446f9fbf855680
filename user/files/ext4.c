// SPDX-License-Identifier: GPL-2.0
/* ext2, ext3 and ext4, by libext2fs. The journal is not replayed. */
#include <sys/stat.h>
#include <sys/types.h>

#undef __CHECKER__ /* or the library makes its plain numbers types that sparse will not convert */
#include <ext2fs/ext2fs.h>

#include "files/volume.h"

/* The library passes an I/O manager nothing but a name, so the channel is made before it asks. */
static __thread io_channel opening;

static errcode_t channel_open(const char *name, int flags, io_channel *channel)
{
	*channel = opening;
	return 0;
}

static errcode_t channel_ignore(io_channel channel)
{
	return 0;
}

static errcode_t channel_set_block_size(io_channel channel, int size)
{
	channel->block_size = size;
	return 0;
}

/* A negative @count is in bytes. */
static errcode_t channel_read64(io_channel channel, unsigned long long block, int count, void *data)
{
	size_t len = count < 0 ? -(int64_t)count : (size_t)count * channel->block_size;

	if (!volume_read(channel->private_data, block * channel->block_size, data, len))
		return EXT2_ET_SHORT_READ;
	return 0;
}

static errcode_t channel_read(io_channel channel, unsigned long block, int count, void *data)
{
	return channel_read64(channel, block, count, data);
}

static struct struct_io_manager manager = {
	.magic = EXT2_ET_MAGIC_IO_MANAGER,
	.name = "guest disk",
	.open = channel_open,
	.close = channel_ignore,
	.flush = channel_ignore,
	.set_blksize = channel_set_block_size,
	.read_blk = channel_read,
	.read_blk64 = channel_read64,
};

static bool add_blocks(ext2_filsys fs, GArray *extents, uint64_t index, uint64_t at, uint64_t count)
{
	uint64_t size = fs->blocksize;

	return extents_add(extents, (struct extent){ index * size, at * size, count * size });
}

static bool list_extents(ext2_filsys fs, ext2_ino_t number, struct ext2_inode *raw, GArray *extents)
{
	ext2_extent_handle_t handle;
	struct ext2fs_extent e;
	errcode_t error = ext2fs_extent_open2(fs, number, raw, &handle);

	if (error)
		return false;
	for (int op = EXT2_EXTENT_ROOT; !error; op = EXT2_EXTENT_NEXT) {
		error = ext2fs_extent_get(handle, op, &e);
		if (error || !(e.e_flags & EXT2_EXTENT_FLAGS_LEAF) ||
		    e.e_flags & EXT2_EXTENT_FLAGS_UNINIT)
			continue;
		if (!add_blocks(fs, extents, e.e_lblk, e.e_pblk, e.e_len))
			break;
	}
	ext2fs_extent_free(handle);
	return error == EXT2_ET_EXTENT_NO_NEXT;
}

static int add_block(ext2_filsys fs, blk64_t *block, e2_blkcnt_t index, blk64_t parent,
		     int parent_offset, void *extents)
{
	return add_blocks(fs, extents, index, *block, 1) ? 0 : BLOCK_ABORT;
}

static bool find(ext2_filsys fs, const char *path, struct disk_inode *inode, GArray *extents)
{
	ext2_ino_t number = inode->number;
	struct ext2_inode raw;

	if (*path && ext2fs_namei_follow(fs, EXT2_ROOT_INO, EXT2_ROOT_INO, path, &number))
		return false;
	if (ext2fs_read_inode(fs, number, &raw) || !S_ISREG(raw.i_mode))
		return false;
	inode->number = number;
	inode->size = EXT2_I_SIZE(&raw);
	inode->generation = raw.i_generation;
	inode->mtime = (int32_t)raw.i_mtime;
	if (raw.i_flags & EXT4_EXTENTS_FL)
		return list_extents(fs, number, &raw, extents);
	return !ext2fs_block_iterate3(fs, number, BLOCK_FLAG_READ_ONLY | BLOCK_FLAG_DATA_ONLY, NULL,
				      add_block, extents);
}

bool ext4_find(const struct volume *volume, const char *path, struct disk_inode *inode,
	       GArray *extents)
{
	struct struct_io_channel channel = {
		.magic = EXT2_ET_MAGIC_IO_CHANNEL,
		.manager = &manager,
		.block_size = 1024,
		.refcount = 1,
		.private_data = (void *)volume,
	};
	ext2_filsys fs;
	bool found;

	opening = &channel;
	found = !ext2fs_open2("disk", NULL, EXT2_FLAG_64BITS | EXT2_FLAG_SKIP_MMP, 0, 0, &manager,
			      &fs);
	opening = NULL;
	if (!found)
		return false;
	found = find(fs, path, inode, extents);
	ext2fs_free(fs);
	return found;
}
