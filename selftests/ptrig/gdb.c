// SPDX-License-Identifier: GPL-2.0
#include "gdb.h"

#include <err.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Offsets in the answer to "g", by QEMU's gdb-xml/i386-64bit.xml. */
#define AT_RCX 16
#define AT_RSP 56
#define AT_RIP 128
#define AT_CR3 204

static int fd;
static FILE *in;

static const char *receive(void)
{
	static char *packet;
	static size_t room;

	if (getdelim(&packet, &room, '$', in) < 0 || getdelim(&packet, &room, '#', in) < 0)
		errx(1, "QEMU has gone");
	return packet;
}

__attribute__((format(printf, 1, 2))) static const char *ask(const char *format, ...)
{
	const char *answer;
	char text[64];
	uint8_t sum = 0;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (const char *at = text; *at; at++)
		sum += *at;
	dprintf(fd, "+$%s#%02x", text, sum);
	answer = receive();
	if (*answer == 'E' || *answer == '#')
		errx(1, "QEMU answers %s to %s", answer, text);
	return answer;
}

static void unhex(const char *text, size_t at, void *bytes, size_t len)
{
	if (strlen(text) < 2 * (at + len))
		errx(1, "QEMU's answer is too short: %s", text);
	for (size_t i = 0; i < len; i++)
		((uint8_t *)bytes)[i] = g_ascii_xdigit_value(text[2 * (at + i)]) << 4 |
					g_ascii_xdigit_value(text[2 * (at + i) + 1]);
}

void gdb_connect(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };

	g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", path);
	in = fdopen(fd, "r");
	receive(); /* that it has stopped */
}

struct registers gdb_registers(void)
{
	const char *text = ask("g");
	struct registers regs;

	unhex(text, AT_RIP, &regs.rip, 8);
	unhex(text, AT_RCX, &regs.rcx, 8);
	unhex(text, AT_RSP, &regs.rsp, 8);
	unhex(text, AT_CR3, &regs.cr3, 8);
	return regs;
}

void gdb_read(uint64_t addr, void *bytes, size_t len)
{
	unhex(ask("m%" PRIx64 ",%zx", addr, len), 0, bytes, len);
}

void gdb_step(void)
{
	ask("s");
}

/* The emulator delivers neither kind of breakpoint to a KVM host, so a jump to itself is one. */
void gdb_run_to(uint64_t addr)
{
	uint8_t old[2];

	gdb_read(addr, old, sizeof(old));
	ask("M%" PRIx64 ",2:ebfe", addr);
	do {
		dprintf(fd, "+$c#63");
		g_usleep(1000);
		dprintf(fd, "\003");
		receive();
	} while (gdb_registers().rip != addr);
	ask("M%" PRIx64 ",2:%02x%02x", addr, old[0], old[1]);
}
