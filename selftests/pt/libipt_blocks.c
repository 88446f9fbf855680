// SPDX-License-Identifier: GPL-2.0
/*
 * libipt_blocks FILE ROOT: decodes a trace with libipt's block decoder and prints how many
 * instructions it holds. It is the benchmark's peer, and takes all mappings for one process's.
 */
#include <err.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/io.h"
#include "perfdata/meta.h"
#include "perfdata/reader.h"
#include "pt/trace.h"

static char *copy_vdso(size_t len)
{
	int fd = memfd_create("vdso", 0);

	if (write_full(fd, (void *)getauxval(AT_SYSINFO_EHDR), len))
		err(1, "cannot copy the vDSO");
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

static void add_mapping(struct pt_image *image, struct pt_image_section_cache *cache,
			struct cursor body, const char *root)
{
	uint64_t start, len, offset;
	g_autofree char *name = NULL, *path = NULL;

	cursor_le64(&body);
	start = cursor_le64(&body);
	len = cursor_le64(&body);
	offset = cursor_le64(&body);
	cursor_take(&body, 32);
	name = perf_string(body);
	path = strcmp(name, "[vdso]") ? g_build_filename(root, name, NULL) : copy_vdso(len);
	if (pt_image_add_cached(image, cache, pt_iscache_add_file(cache, path, offset, len, start),
				NULL) < 0)
		errx(1, "cannot map %s", path);
}

static uint64_t decode(const struct trace *trace, const struct trace_queue *queue,
		       struct pt_image *image)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct pt_block_decoder *decoder;
	uint64_t instructions = 0;
	struct pt_config config;
	int status;

	trace_read(trace, queue, 0, queue->size, bytes);
	pt_config_init(&config);
	config.begin = bytes->data;
	config.end = bytes->data + bytes->len;
	config.mtc_freq = trace->setup.mtc_shift;
	config.nom_freq = trace->setup.base_ratio;
	config.cpuid_0x15_eax = trace->setup.crystal_d;
	config.cpuid_0x15_ebx = trace->setup.crystal_n;
	decoder = pt_blk_alloc_decoder(&config);
	pt_blk_set_image(decoder, image);
	for (status = pt_blk_sync_forward(decoder); status >= 0;) {
		struct pt_block block = {};
		struct pt_event event;

		if (status & pts_event_pending)
			status = pt_blk_event(decoder, &event, sizeof(event));
		else
			status = pt_blk_next(decoder, &block, sizeof(block));
		instructions += block.ninsn;
	}
	if (status != -pte_eos)
		errx(1, "libipt: %s", pt_errstr(pt_errcode(status)));
	pt_blk_free_decoder(decoder);
	return instructions;
}

int main(int argc, char **argv)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_image *image = pt_image_alloc(NULL);
	struct perf_file file = {};
	struct perf_reader reader;
	struct perf_record record;
	uint64_t instructions = 0;
	struct trace trace;
	struct error error;
	int32_t pid = 0;

	if (argc != 3)
		errx(2, "usage: libipt_blocks FILE ROOT");
	if (perf_file_open(&file, argv[1], &error) || trace_init(&trace, &file, &error))
		errx(1, "%s", error.text);
	pt_iscache_set_limit(cache, UINT64_MAX);
	/* The processes are copies of one, so the first has all the mappings. */
	for (perf_reader_init(&reader, &file); perf_reader_next(&reader, &record, &error) > 0;) {
		trace_add_record(&trace, &record);
		if (record.raw.type == PERF_RECORD_MMAP2 && (!pid || pid == record.at.pid)) {
			pid = record.at.pid;
			add_mapping(image, cache, record.body, argv[2]);
		}
	}
	trace_index(&trace, &error);
	for (unsigned int i = 0; i < trace.queues->len; i++)
		instructions += decode(&trace, trace_queue(&trace, i), image);
	printf("%" PRIu64 "\n", instructions);
	return 0;
}
