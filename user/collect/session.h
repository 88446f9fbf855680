/* SPDX-License-Identifier: GPL-2.0 */
/* The worker's end of one of the module's sessions. */
#ifndef COLLECT_SESSION_H
#define COLLECT_SESSION_H

#include <glib.h>
#include <stdint.h>
#include <uapi/guestcc.h>

#include "collect/find.h"

struct session {
	int fd;
	struct vmm vmm; /* the process that was attached */
	struct guestcc_attach attach;
	struct guestcc_control *control;
	const uint8_t *rings;
	uint32_t plan_ids; /* handed out so far */
	const void *plan_owner; /* the VM that has the session's one plan */
	GHashTable *accounts; /* of its vCPU threads */
	uint64_t listed_at; /* when they were last listed */
};

/* Takes over @fd. Returns NULL on failure. */
struct session *session_open(int fd, const struct vmm *vmm, const struct guestcc_attach *attach,
			     struct error *err);
void session_close(struct session *session);

static inline const struct guestcc_ring *session_ring(const struct session *session, uint32_t cpu)
{
	return (const void *)(session->rings + cpu * session->attach.ring_stride);
}

static inline bool session_has_hint(const struct session *session, uint64_t key)
{
	return session->control->hints[key % GUESTCC_HINTS].key == key;
}

static inline void session_set_hint(struct session *session, uint64_t key, uint64_t top)
{
	session->control->hints[key % GUESTCC_HINTS] = (struct guestcc_hint){ key, top };
}

/* Sets @vcpus, of struct guestcc_vcpu, to the session's threads. */
void session_list_vcpus(struct session *session, GArray *vcpus);

/* As struct guest_ram's read. */
size_t session_read(struct session *session, uint32_t vm, uint64_t gpa, void *buffer, size_t len);

/* The parts of a sample after its chains; NULL where it has none. */
struct sample_parts {
	const struct guestcc_task *task;
	const struct guestcc_cpu *cpu;
	const struct guestcc_copy *copy;
};

static inline struct sample_parts sample_parts(const struct guestcc_sample *sample)
{
	const uint8_t *next = (const void *)(sample->chains + sample->guest_len + sample->host_len);
	struct sample_parts parts = {};

	if (sample->has & GUESTCC_HAS_TASK) {
		parts.task = (const void *)next;
		next += sizeof(*parts.task);
	}
	if (sample->has & GUESTCC_HAS_CPU) {
		parts.cpu = (const void *)next;
		next += sizeof(*parts.cpu);
	}
	if (sample->has & GUESTCC_HAS_COPY)
		parts.copy = (const void *)next;
	return parts;
}

#endif
