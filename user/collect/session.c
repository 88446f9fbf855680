// SPDX-License-Identifier: GPL-2.0
#include "collect/session.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

struct session *session_open(int fd, const struct vmm *vmm, const struct guestcc_attach *attach,
			     struct error *err)
{
	struct session *session = g_new(struct session, 1);

	*session = (struct session){
		.fd = fd,
		.vmm = *vmm,
		.attach = *attach,
		.control =
			mmap(NULL, attach->rings_offset, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
		.rings = mmap(NULL, attach->rings * attach->ring_stride, PROT_READ, MAP_SHARED, fd,
			      attach->rings_offset),
		.accounts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	if (session->control != MAP_FAILED && session->rings != MAP_FAILED)
		return session;
	fail_errno(err, "cannot map the samples of process %d", vmm->pid);
	session_close(session);
	return NULL;
}

void session_close(struct session *session)
{
	if (session->control != MAP_FAILED)
		munmap(session->control, session->attach.rings_offset);
	if (session->rings != MAP_FAILED)
		munmap((void *)session->rings, session->attach.rings * session->attach.ring_stride);
	close(session->fd);
	g_hash_table_unref(session->accounts);
	g_free(session);
}

/* The module forgets a thread that has exited only once the whole list has fitted. */
void session_list_vcpus(struct session *session, GArray *vcpus)
{
	struct guestcc_list_vcpus list = { .size = sizeof(list) };
	int count = g_hash_table_size(session->accounts);

	do {
		list.room = count + 4;
		list.vcpus = (uintptr_t)g_array_set_size(vcpus, list.room)->data;
		count = ioctl(session->fd, GUESTCC_LIST_VCPUS, &list);
	} while (count > (int)list.room);
	g_array_set_size(vcpus, MAX(count, 0));
}

size_t session_read(struct session *session, uint32_t vm, uint64_t gpa, void *buffer, size_t len)
{
	struct guestcc_read args = { sizeof(args), vm, gpa, (uintptr_t)buffer, len };
	int got = ioctl(session->fd, GUESTCC_READ, &args);

	return MAX(got, 0);
}
