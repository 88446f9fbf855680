// SPDX-License-Identifier: GPL-2.0
#include "files/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <glib.h>

/* With curl and TLS the library takes milliseconds to load, which only its users should pay. */
#define CALL(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void *library;

static int is_overdue(debuginfod_client *client, long done, long total)
{
	const int64_t *deadline = CALL(library, debuginfod_get_user_data)(client);

	return g_get_monotonic_time() > *deadline;
}

int debuginfod_open(const struct build_id *id, bool debug, int timeout_s)
{
	int64_t deadline = g_get_monotonic_time() + (int64_t)timeout_s * G_USEC_PER_SEC;
	debuginfod_client *client;
	int fd;

	library = library ?: dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	client = library ? CALL(library, debuginfod_begin)() : NULL;
	if (!client)
		return -ELIBACC;
	if (timeout_s) {
		CALL(library, debuginfod_set_user_data)(client, &deadline);
		CALL(library, debuginfod_set_progressfn)(client, is_overdue);
	}
	fd = debug ? CALL(library, debuginfod_find_debuginfo)(client, id->bytes, id->len, NULL) :
		     CALL(library, debuginfod_find_executable)(client, id->bytes, id->len, NULL);
	CALL(library, debuginfod_end)(client);
	return fd;
}
