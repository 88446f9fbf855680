// SPDX-License-Identifier: GPL-2.0
#include "collect/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>

#include "collect/event.h"

#define DEVICE "/dev/guestcc"

/* A ring holds a second of deep samples, unless the host has so many CPUs that it must not. */
#define RING_BYTES (512U << 10)
#define RING_BYTES_WITH_COPIES (2U << 20)
#define RING_BYTES_MIN (128U << 10)
#define ALL_RINGS_BYTES (8U << 20)

int device_open(struct error *err)
{
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES || errno == EPERM)
		return fail(err, EACCES, "no permission to open " DEVICE "; run as root");
	if (errno == ENOENT || errno == ENODEV || errno == ENXIO)
		return fail(
			err, ENODEV,
			"the module is not loaded; run \"insmod guestcc.ko\", or \"guestcc doctor\" if that fails");
	return fail_errno(err, "cannot open " DEVICE);
}

static uint32_t ring_bytes(bool copies)
{
	uint32_t bytes = copies ? RING_BYTES_WITH_COPIES : RING_BYTES;

	while (bytes > RING_BYTES_MIN && (uint64_t)bytes * get_nprocs_conf() > ALL_RINGS_BYTES)
		bytes /= 2;
	return bytes;
}

static int explain(const struct collect_options *options, pid_t pid, struct error *err)
{
	switch (errno) {
	case EACCES:
		return fail(
			err, EACCES,
			"attaching needs CAP_PERFMON and CAP_SYS_PTRACE; run as root, outside any user namespace");
	case EPERM:
		return fail(
			err, EPERM,
			"the kernel is locked down for confidentiality, which forbids profiling; boot with lockdown=integrity");
	case EPROTO:
		return fail(
			err, EPROTO,
			"the loaded module is of another version of guestcc; rmmod it and load this version's");
	case EOPNOTSUPP:
		return fail(
			err, EOPNOTSUPP,
			"this host cannot sample on %s, perhaps for want of a PMU; use -e cpu-clock",
			options->event);
	case EAGAIN:
		return fail(err, EAGAIN,
			    "process %d kept starting threads while we attached; try again", pid);
	default:
		return fail_errno(err, "cannot attach to process %d", pid);
	}
}

int device_attach(int device, const struct collect_options *options, pid_t pid,
		  struct guestcc_attach *args, struct error *err)
{
	bool copies = options->call_graph == CALL_GRAPH_AUTO;
	uint64_t config;
	uint32_t type;
	int fd = event_parse(options->event, &type, &config, err);

	if (fd)
		return fd;
	*args = (struct guestcc_attach){
		.size = sizeof(*args),
		.version = GUESTCC_ABI_VERSION,
		.pid = pid,
		.flags = (options->command ? GUESTCC_ATTACH_CHILDREN : 0) |
			 (options->kernel_only ? GUESTCC_ATTACH_KERNEL_ONLY : 0),
		.event_type = type,
		.event_config = config,
		.hz = options->hz,
		.max_frames = options->call_graph == CALL_GRAPH_NONE ? 0 : options->max_stack,
		.max_copy = copies ? GUESTCC_MAX_COPY : 0,
		.ring_size = ring_bytes(copies),
	};
	fd = ioctl(device, GUESTCC_ATTACH, args);
	return fd >= 0 ? fd : explain(options, pid, err);
}
