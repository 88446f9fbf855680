// SPDX-License-Identifier: GPL-2.0
#include "collect/channel.h"

#include <sys/socket.h>
#include <unistd.h>

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int socket, const void *message, size_t size, int fd)
{
	union control control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	struct iovec data = { (void *)message, size };
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd < 0 ? 0 : sizeof(control),
	};

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == (ssize_t)size;
}

bool channel_receive(int socket, void *message, size_t size, int *fd)
{
	union control control = {};
	struct iovec data = { message, size };
	/* Without room for them, the kernel closes any descriptors that were sent. */
	struct msghdr header = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = fd ? CMSG_LEN(sizeof(*fd)) : 0,
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

	if (fd)
		*fd = -1;
	if (fd && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return got == (ssize_t)size;
}

int channel_ask(int socket, const struct request *request, struct reply *reply)
{
	int fd;

	if (!channel_send(socket, request, sizeof(*request), -1) ||
	    !channel_receive(socket, reply, sizeof(*reply), &fd)) {
		*reply = (struct reply){ .ret = -EPIPE,
					 .error = { "guestcc's first process has gone" } };
		return -EPIPE;
	}
	return fd >= 0 ? fd : reply->ret ?: -ENOENT;
}
