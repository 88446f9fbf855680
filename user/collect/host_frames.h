/* SPDX-License-Identifier: GPL-2.0 */
/* Names the host's addresses: its kernel's through the module, a VMM's by the files that it maps. */
#ifndef COLLECT_HOST_FRAMES_H
#define COLLECT_HOST_FRAMES_H

#include "collect/session.h"
#include "profile/profile.h"

struct host_programs {
	int supervisor;
	GArray *functions; /* of the kernel, as far as samples have met them */
	GHashTable *files; /* struct elf_file, shared between VMMs, by device and inode */
};

struct vmm_code {
	struct host_programs *programs;
	pid_t pid;
	GArray *maps;
	int64_t read_at;
};

void host_programs_init(struct host_programs *programs, int supervisor);

/* @at_once opens every file now, for a VMM whose names are wanted though it may soon exit. */
void vmm_code_init(struct vmm_code *code, struct host_programs *programs, pid_t pid, bool at_once);
void vmm_code_release(struct vmm_code *code);
void vmm_code_name(struct vmm_code *code, struct profile *profile, struct frame *frame);

/* Names a frame of either host space and adds it. Returns 1, the number of @ids. */
unsigned int host_frame_name(struct vmm_code *code, struct session *session,
			     struct profile *profile, struct frame *frame, uint32_t *ids);

#endif
