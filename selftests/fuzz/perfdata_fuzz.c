// SPDX-License-Identifier: GPL-2.0
/* A whole perf.data, as a host's recording and as a guest's, through each thing that reads one. */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "base/scoped.h"
#include "pt/inject.h"
#include "pt/samples.h"
#include "pt/script.h"

static void read_as(const char *path, unsigned int way)
{
	const struct name_options options = { .symfs = "/nonexistent" };
	SCOPED_FD null = open("/dev/null", O_WRONLY);
	g_autofree char *guest = g_strconcat(path, ",5000,0", NULL);
	struct names names = { &options };
	SCOPED(perf_session) session = {};
	SCOPED(profile) profile = {};
	struct error err;

	if (way & 4)
		guest_data_parse(&session.guests, guest, &err);
	if (way & 8)
		itrace_parse(&session.itrace, "qibeg", &err);
	if (perf_file_open(&session.file, path, &err) ||
	    perf_session_prepare(&session, &names, NULL, &err))
		return;
	session.pool.thread_count = 1;
	if (way % 4 == 0) {
		samples_read(&session, &profile, &(struct sink){}, &err);
	} else if (way % 4 == 1) {
		FILE *out = fopen("/dev/null", "w");

		inject_write(&session, out, "nothing", &err);
		fclose(out);
	} else {
		perf_session_script(&session,
				    &(struct script_options){ .packets = way % 4 == 3,
							      .filter = &(struct filter){},
							      .fd = null },
				    &err);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED_FD fd = memfd_create("perf.data", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	if (!write_full(fd, data, size))
		read_as(path, size / 8 + (size ? data[size - 1] : 0));
	return 0;
}
