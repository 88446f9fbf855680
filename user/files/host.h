/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The privileged side of files/opener.h. It opens files and reads none, and it trusts no request:
 * whatever is asked, it yields only what the user's options and the VMMs' open files allow.
 */
#ifndef FILES_HOST_H
#define FILES_HOST_H

#include <glib.h>
#include <sys/types.h>

#include "files/opener.h"

/* The strings are borrowed. Any may be NULL. */
struct host_options {
	const char *guestmount, *symfs;
	const char *const *elfs; /* paths, ended by NULL */
	bool debuginfod; /* ask the servers in $DEBUGINFOD_URLS */
};

struct host_files {
	struct opener opener;
	struct host_options options;
	GHashTable *pids; /* of VMMs, by VM */
};

void host_files_init(struct host_files *host, const struct host_options *options);
void host_files_release(struct host_files *host);

/*
 * Allows requests about @vm, a number of the caller's choice, whose VMM is @pid. A folder with
 * that pid's name in --guestmount is then the VM's root, as in perf. Pid 0 forgets the VM.
 */
void host_files_set_vmm(struct host_files *host, uint32_t vm, pid_t pid);

#endif
