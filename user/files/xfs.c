// SPDX-License-Identifier: GPL-2.0
/*
 * XFS 4 and 5, as laid out in Linux's fs/xfs/libxfs/xfs_format.h and xfs_da_format.h. The log is
 * not replayed. libfsxfs 20201117 would not do: it has no inode generations, and it returns wrong
 * bytes where extent counters have 64 bits, which mkfs.xfs makes by default since 6.5.
 */
#include <sys/stat.h>

#include "base/cursor.h"
#include "files/bigendian.h"
#include "files/volume.h"

#define INODE_SIZE_MAX 2048
#define DIRECTORY_SIZE_MAX (64 << 20)
#define SYMLINKS_MAX 8
#define RECORD 16 /* an extent, or a key and a pointer */

#define FLAG_REALTIME 1
#define FLAG2_BIGTIME 8
#define FLAG2_NREXT64 16

enum fork_format {
	FORK_LOCAL = 1,
	FORK_EXTENTS,
	FORK_BTREE
};

struct xfs {
	const struct volume *volume;
	uint64_t root, group_blocks;
	unsigned int block_log, inode_log, group_log, directory_log;
	bool v5, entries_have_type;
};

struct xfs_inode {
	uint8_t raw[INODE_SIZE_MAX];
	unsigned int mode, format;
	uint64_t size, flags2;
	const uint8_t *fork;
	size_t fork_len;
};

static bool read_superblock(struct xfs *fs)
{
	uint8_t sb[512];

	if (!volume_read(fs->volume, 0, sb, sizeof(sb)) || memcmp(sb, "XFSB", 4))
		return false;
	fs->root = be_field(sb, 56, 8);
	fs->group_blocks = be_field(sb, 84, 4);
	fs->v5 = (be_field(sb, 100, 2) & 15) == 5;
	fs->block_log = sb[120];
	fs->inode_log = sb[122];
	fs->group_log = sb[124];
	fs->directory_log = fs->block_log + sb[192];
	fs->entries_have_type = fs->v5 ? be_field(sb, 216, 4) & 1 : be_field(sb, 200, 4) & 0x200;
	return fs->block_log >= 9 && fs->directory_log <= 16 && fs->inode_log >= 8 &&
	       fs->inode_log <= MIN(11, fs->block_log) && fs->group_log < 32;
}

/* A block's number is its allocation group, then its place in that. */
static uint64_t block_offset(const struct xfs *fs, uint64_t block)
{
	uint64_t within = block & ((1ULL << fs->group_log) - 1);

	return ((block >> fs->group_log) * fs->group_blocks + within) << fs->block_log;
}

static bool read_inode(const struct xfs *fs, uint64_t number, struct xfs_inode *inode)
{
	unsigned int slot_bits = fs->block_log - fs->inode_log;
	uint64_t slot = number & ((1U << slot_bits) - 1);
	size_t size = 1U << fs->inode_log, core = fs->v5 ? 176 : 100;
	const uint8_t *raw = inode->raw;

	if (!volume_read(fs->volume, block_offset(fs, number >> slot_bits) + slot * size,
			 inode->raw, size))
		return false;
	inode->mode = be_field(raw, 2, 2);
	inode->format = raw[5];
	inode->size = be_field(raw, 56, 8);
	inode->flags2 = fs->v5 ? be_field(raw, 120, 8) : 0;
	inode->fork = raw + core;
	inode->fork_len = raw[82] ? raw[82] * 8U : size - core;
	return !memcmp(raw, "IN", 2) && inode->fork_len <= size - core &&
	       !(be_field(raw, 90, 2) & FLAG_REALTIME);
}

/* A record's bits: 1 for "unwritten", 54 of file block, 52 of disk block and 21 of length. */
static bool add_records(const struct xfs *fs, const uint8_t *records, size_t count, GArray *extents)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t high = be_field(records, i * RECORD, 8);
		uint64_t low = be_field(records, i * RECORD + 8, 8);
		struct extent extent = {
			.offset = high >> 9 << fs->block_log,
			.at = block_offset(fs, (high & 511) << 43 | low >> 21),
			.len = (low & 0x1fffff) << fs->block_log,
		};

		if (!(high >> 63) && !extents_add(extents, extent))
			return false;
	}
	return true;
}

/* Goes down the tree's left edge, and then along its leaves. */
static bool walk_btree(const struct xfs *fs, const struct xfs_inode *inode, GArray *extents)
{
	size_t size = 1U << fs->block_log, header = fs->v5 ? 72 : 24;
	size_t room = (size - header) / RECORD;
	g_autofree uint8_t *block = g_malloc(size);
	uint64_t next;

	if (inode->fork_len < 4 + RECORD)
		return false;
	next = be_field(inode->fork, 4 + (inode->fork_len - 4) / RECORD * 8, 8);
	for (int steps = EXTENTS_MAX / 8; next != UINT64_MAX; steps--) {
		if (!steps || !volume_read(fs->volume, block_offset(fs, next), block, size) ||
		    memcmp(block, fs->v5 ? "BMA3" : "BMAP", 4) || be_field(block, 6, 2) > room)
			return false;
		if (be_field(block, 4, 2))
			next = be_field(block, header + room * 8, 8);
		else if (add_records(fs, block + header, be_field(block, 6, 2), extents))
			next = be_field(block, 16, 8);
		else
			return false;
	}
	return true;
}

static bool list_extents(const struct xfs *fs, const struct xfs_inode *inode, GArray *extents)
{
	uint64_t count = inode->flags2 & FLAG2_NREXT64 ? be_field(inode->raw, 24, 8) :
							 be_field(inode->raw, 76, 4);

	if (inode->format == FORK_BTREE)
		return walk_btree(fs, inode, extents);
	return inode->format == FORK_EXTENTS && count <= inode->fork_len / RECORD &&
	       add_records(fs, inode->fork, count, extents);
}

static bool is_named(const void *bytes, size_t len, const char *name)
{
	return len == strlen(name) && !memcmp(bytes, name, len);
}

/* The search functions return an inode's number, or 0. */
static uint64_t search_short_form(const struct xfs *fs, const struct xfs_inode *dir,
				  const char *name)
{
	struct cursor c = { dir->fork, dir->fork_len };
	unsigned int count = cursor_u8(&c), width = cursor_u8(&c) ? 8 : 4;
	const uint8_t *number = cursor_take(&c, width);

	if (number && !strcmp(name, ".."))
		return be_field(number, 0, width);
	for (; count && !c.overrun; count--) {
		unsigned int len = cursor_u8(&c);
		const uint8_t *entry = cursor_take(&c, 2 + len + fs->entries_have_type + width);

		if (entry && is_named(entry + 2, len, name))
			return be_field(entry, 2 + len + fs->entries_have_type, width);
	}
	return 0;
}

static uint64_t search_block(const struct xfs *fs, const uint8_t *block, const char *name)
{
	int64_t end = 1 << fs->directory_log;

	/* A directory's only block ends in its hash table. */
	if (!memcmp(block, fs->v5 ? "XDB3" : "XD2B", 4))
		end -= 8 + 8 * (int64_t)be_field(block, end - 8, 4);
	for (int64_t at = fs->v5 ? 64 : 16; at + 16 <= end;) {
		unsigned int len = block[at + 8];

		if (be_field(block, at, 2) == 0xffff) {
			at += MAX(be_field(block, at + 2, 2), 8);
			continue;
		}
		if (at + 9 + len <= end && is_named(block + at + 9, len, name))
			return be_field(block, at, 8);
		at += (9 + len + fs->entries_have_type + 2 + 7) & ~7;
	}
	return 0;
}

static uint64_t search_directory(const struct xfs *fs, const struct xfs_inode *dir,
				 const char *name)
{
	g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(struct extent));
	size_t size = 1U << fs->directory_log;
	g_autofree uint8_t *block = g_malloc(size);
	uint64_t found = 0;

	if (!S_ISDIR(dir->mode))
		return 0;
	if (dir->format == FORK_LOCAL)
		return search_short_form(fs, dir, name);
	if (!list_extents(fs, dir, extents))
		return 0;
	for (uint64_t at = 0; !found && at < MIN(dir->size, DIRECTORY_SIZE_MAX); at += size) {
		if (extents_read(fs->volume, (struct extent *)extents->data, extents->len, at,
				 block, size))
			found = search_block(fs, block, name);
	}
	return found;
}

/* Follows symbolic links that fit in their inode, which is all but those of hundreds of bytes. */
static uint64_t resolve(const struct xfs *fs, uint64_t from, const char *path, int *links)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	uint64_t at = *path == '/' ? fs->root : from;
	struct xfs_inode inode;

	for (char **name = names; at && *name; name++) {
		g_autofree char *target = NULL;
		uint64_t dir = at;

		if (!**name || !strcmp(*name, "."))
			continue;
		at = read_inode(fs, dir, &inode) ? search_directory(fs, &inode, *name) : 0;
		if (!at || !read_inode(fs, at, &inode))
			return 0;
		if (!S_ISLNK(inode.mode))
			continue;
		if (inode.format != FORK_LOCAL || inode.size > inode.fork_len || --*links < 0)
			return 0;
		target = g_strndup((const char *)inode.fork, inode.size);
		at = resolve(fs, dir, target, links);
	}
	return at;
}

bool xfs_find(const struct volume *volume, const char *path, struct disk_inode *inode,
	      GArray *extents)
{
	struct xfs fs = { .volume = volume };
	int links = SYMLINKS_MAX;
	struct xfs_inode file = {};

	if (!read_superblock(&fs))
		return false;
	if (*path)
		inode->number = resolve(&fs, fs.root, path, &links);
	if (!inode->number || !read_inode(&fs, inode->number, &file) || !S_ISREG(file.mode))
		return false;
	inode->size = file.size;
	inode->generation = be_field(file.raw, 92, 4);
	/* A big time counts nanoseconds from the earliest time that 32 bits of seconds can hold. */
	inode->mtime = file.flags2 & FLAG2_BIGTIME ?
			       (int64_t)(be_field(file.raw, 40, 8) / 1000000000) + INT32_MIN :
			       (int32_t)be_field(file.raw, 40, 4);
	return list_extents(&fs, &file, extents);
}
