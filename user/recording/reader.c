// SPDX-License-Identifier: GPL-2.0
#include "recording/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/io.h"
#include "base/scoped.h"
#include "recording/decoder.h"

#define PACKED_MAX ZSTD_COMPRESSBOUND(CHUNK_MAX)
#define AT_END 1

struct chunks {
	int fd;
	const char *name;
	uint64_t offset; /* of the chunk being read */
	ZSTD_DCtx *zstd;
	uint8_t *packed, *records;
};

static void chunks_release(struct chunks *in)
{
	ZSTD_freeDCtx(in->zstd);
	g_free(in->packed);
	g_free(in->records);
}

static int read_exactly(struct chunks *in, void *buf, size_t len, struct error *err)
{
	ssize_t got = read_full(in->fd, buf, len);

	if (got < 0)
		return fail_errno(err, "cannot read %s", in->name);
	return got == len ? 0 : AT_END;
}

static int damaged(const struct chunks *in, const char *fault, struct error *err)
{
	return fail(err, EBADMSG,
		    "%s is damaged in the chunk at byte %" PRIu64 " (%s); all before it was read",
		    in->name, in->offset, fault);
}

static int read_version(struct chunks *in, struct error *err)
{
	uint32_t version = 0;
	int ret = read_exactly(in, &version, sizeof(version), err);

	in->offset = RECORDING_MAGIC_SIZE + sizeof(version);
	if (!ret && le32toh(version) != RECORDING_VERSION)
		return fail(err, EPROTO,
			    "%s has format %u, not %d; read it with the guestcc that recorded it",
			    in->name, le32toh(version), RECORDING_VERSION);
	return ret;
}

static int read_chunk(struct chunks *in, struct recording_decoder *d, struct error *err)
{
	uint32_t size = 0;
	int ret = read_exactly(in, &size, sizeof(size), err);
	size_t len;

	if (ret)
		return ret;
	size = le32toh(size);
	if (!size || size > PACKED_MAX)
		return damaged(in, "its size is impossible", err);
	ret = read_exactly(in, in->packed, size, err);
	if (ret)
		return ret;
	len = ZSTD_decompressDCtx(in->zstd, in->records, CHUNK_MAX, in->packed, size);
	if (ZSTD_isError(len))
		return damaged(in, ZSTD_getErrorName(len), err);
	ret = recording_decode(d, in->records, len, err);
	if (d->fault)
		return damaged(in, d->fault, err);
	/* Compression lets a small file describe tables of any size. */
	if (profile_bytes(d->profile) > RECORDING_MEMORY_MAX)
		return fail(err, EBADMSG,
			    "%s has more than 1 GiB of stacks and names by byte %" PRIu64
			    ", where reading stopped; record with --rotate",
			    in->name, in->offset);
	in->offset += sizeof(size) + size;
	return ret;
}

int recording_read(int fd, const char *name, struct profile *profile, struct names *names,
		   struct sink *sink, struct error *err)
{
	SCOPED(chunks)
	in = { fd, name, 0, ZSTD_createDCtx(), g_malloc(PACKED_MAX), g_malloc(CHUNK_MAX) };
	SCOPED(recording_decoder) d = { profile, names, sink };
	int ret =
		in.zstd ? read_version(&in, err) : fail(err, ENOMEM, "no memory to read %s", name);

	while (!ret)
		ret = read_chunk(&in, &d, err);
	if (ret != AT_END)
		return ret;
	if (d.ended || !sink->note)
		return 0;
	return sink->note(
		sink, "the recording stops short: it is still being written, or was cut off", err);
}
