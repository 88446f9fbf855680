// SPDX-License-Identifier: GPL-2.0
#include "base/jail.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEADROOM (768 << 20) /* the heap that the child may add to what it inherits */
#define NO_DEADLINE INT64_MAX

static bool send_all(int socket, const void *bytes, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = send(socket, (const char *)bytes + done, len - done, MSG_NOSIGNAL);

		if (n < 0 && errno != EINTR)
			return false;
		done += MAX(n, 0);
	}
	return true;
}

static bool send_message(int socket, const void *bytes, uint32_t len)
{
	return send_all(socket, &len, sizeof(len)) && send_all(socket, bytes, len);
}

static bool receive_all(int socket, void *bytes, size_t len, int64_t deadline)
{
	for (size_t done = 0; done < len;) {
		ssize_t n = recv(socket, (char *)bytes + done, len - done, MSG_DONTWAIT);
		int64_t left_ms;

		if (n > 0) {
			done += n;
			continue;
		}
		left_ms = MIN((deadline - g_get_monotonic_time()) / 1000, INT_MAX);
		if (!n || (errno != EAGAIN && errno != EINTR) || left_ms <= 0)
			return false;
		poll(&(struct pollfd){ .fd = socket, .events = POLLIN }, 1, left_ms);
	}
	return true;
}

static GByteArray *receive_message(int socket, uint32_t max, int64_t deadline)
{
	g_autoptr(GByteArray) message = g_byte_array_new();
	uint32_t len;

	if (!receive_all(socket, &len, sizeof(len), deadline) || len > max)
		return NULL;
	g_byte_array_set_size(message, len);
	return receive_all(socket, message->data, len, deadline) ? g_steal_pointer(&message) : NULL;
}

static void close_all_but(int socket, const int *fds, size_t count)
{
	for (unsigned int from = 0;;) {
		unsigned int kept = socket >= from ? socket : ~0U;

		for (size_t i = 0; i < count; i++) {
			if (fds[i] >= from)
				kept = MIN(kept, fds[i]);
		}
		if (kept > from)
			close_range(from, kept - 1, 0);
		if (kept == ~0U)
			return;
		from = kept + 1;
	}
}

static void limit(int resource, rlim_t value)
{
	setrlimit(resource, &(struct rlimit){ value, value });
}

static _Noreturn void serve(int socket, jail_answer_fn *answer, void *ctx)
{
	struct mallinfo2 heap = mallinfo2();

	limit(RLIMIT_CORE, 0);
	/* Ends a child that spins after its parent was killed. */
	limit(RLIMIT_CPU, 600);
	/* A sanitizer's allocator reports no heap, and reserves terabytes. */
	if (heap.arena)
		limit(RLIMIT_DATA, heap.arena + heap.hblkhd + HEADROOM);
	for (;;) {
		g_autoptr(GByteArray) in = receive_message(socket, JAIL_QUESTION_MAX, NO_DEADLINE);
		g_autoptr(GByteArray) out = g_byte_array_new();

		if (!in)
			_exit(0);
		answer(ctx, in->data, out);
		if (!send_message(socket, out->data, out->len))
			_exit(0);
	}
}

int jail_start(struct jail *jail, jail_answer_fn *answer, void *ctx, const int *fds, size_t count)
{
	int pair[2], error;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return -errno;
	pid = fork();
	error = errno;
	if (!pid) {
		close_all_but(pair[1], fds, count);
		serve(pair[1], answer, ctx);
	}
	close(pair[1]);
	if (pid < 0) {
		close(pair[0]);
		return -error;
	}
	*jail = (struct jail){ pid, pair[0] };
	return 0;
}

GByteArray *jail_ask(struct jail *jail, const void *question, uint32_t len, int timeout_ms)
{
	int64_t deadline = g_get_monotonic_time() + timeout_ms * 1000LL;
	GByteArray *answer = NULL;

	if (jail->pid && send_message(jail->socket, question, len))
		answer = receive_message(jail->socket, JAIL_ANSWER_MAX, deadline);
	if (!answer)
		jail_release(jail);
	return answer;
}

void jail_release(struct jail *jail)
{
	if (!jail->pid)
		return;
	close(jail->socket);
	kill(jail->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(jail->pid, NULL, 0));
	*jail = (struct jail){};
}
