// SPDX-License-Identifier: GPL-2.0
/* The flow decoder. An input is a byte of options, CODE_SIZE bytes of code, and a trace of that code. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/scoped.h"
#include "perfdata/writer.h"
#include "pt/script.h"

#define CODE_SIZE 128
#define CODE_START 0x1000

static void write_recording(FILE *out, const uint8_t *trace, size_t size)
{
	const struct perf_event_attr attr = { 8, .config = 0xe602,
					      .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
					      .sample_id_all = 1 };
	const uint64_t info[1 + SETUP_WORDS] = { PERF_AUXTRACE_INTEL_PT,
						 8,
						 31,
						 894784853,
						 0,
						 1,
						 0x400,
						 0x800,
						 0,
						 0,
						 0,
						 0x200,
						 0x3c000,
						 125,
						 2,
						 2,
						 24 };
	/* PSB, TSC, TMA, FUP to the code, PSBEND */
	static const uint8_t start[] =
		"\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202\31\0\0\0\1\0\0\0\2\163\0\0\0\0\0\75\0\20\2\43";
	SCOPED(perf_writer) writer = {};
	const struct perf_event *event =
		perf_writer_add_event(&writer, &attr, NULL, &(uint64_t){ 1 }, 1);
	struct error err;

	perf_writer_start(&writer, out);
	perf_writer_record(&writer, PERF_RECORD_AUXTRACE_INFO, 0, info, sizeof(info), NULL, NULL,
			   NULL);
	perf_writer_mmap(&writer, PERF_RECORD_MISC_USER, CODE_START, CODE_SIZE, sizeof(Elf64_Ehdr),
			 "/code", event, &(struct perf_stamp){ .pid = 1, .tid = 1 });
	perf_writer_auxtrace(&writer,
			     &(struct perf_auxtrace){ sizeof(start) + size, .tid = 1, .cpu = -1 });
	perf_writer_bytes(&writer, start, sizeof(start));
	perf_writer_bytes(&writer, trace, size);
	perf_writer_finish(&writer, "the recording", &err);
}

static void decode(int fd, struct names *names, uint8_t choice)
{
	static const char *const letters[] = { "be",  "cr", "i3ig",  "i20tg",
					       "qib", "e",  "i1ixp", "Zbi7t" };
	SCOPED_FD null = open("/dev/null", O_WRONLY);
	struct script_options options = { .fields.set = choice & 16 ? FIELD_INSN | FIELD_FLAGS : 0,
					  .call_trace = choice & 8,
					  .filter = &(struct filter){},
					  .fd = null };
	SCOPED(perf_session) session = {};
	struct error err;

	itrace_parse(&session.itrace, letters[choice % 8], &err);
	if (perf_file_open_fd(&session.file, "the recording", fd, NULL, 0, &err) ||
	    perf_session_prepare(&session, names, NULL, &err))
		abort();
	session.pool.thread_count = 1;
	if (perf_session_script(&session, &options, &err))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		Elf64_Ehdr header;
		uint8_t code[CODE_SIZE];
	} elf = { { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		    ET_EXEC,
		    EM_X86_64,
		    EV_CURRENT } };
	const struct name_options options = { .symfs = "/nonexistent" };
	g_autoptr(GBytes) bytes = g_bytes_new_static(&elf, sizeof(elf));
	struct given_elf given = {};
	struct error err;
	FILE *out;

	if (size <= CODE_SIZE)
		return 0;
	memcpy(elf.code, data + 1, CODE_SIZE);
	if (elf_file_open_bytes(&given.file, bytes, "code", &err))
		abort();
	out = fdopen(memfd_create("perf.data", 0), "w+");
	write_recording(out, data + 1 + CODE_SIZE, size - 1 - CODE_SIZE);
	decode(fileno(out), &(struct names){ &options, .elfs = &given, .elf_count = 1 }, data[0]);
	fclose(out);
	elf_file_release(&given.file);
	return 0;
}
