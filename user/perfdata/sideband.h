/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What "guestcc record --pt" adds to perf's directory: for each VM a perf.data with the
 * kernel's kinds of record and those below, whose times are the host's TSC; its kernel, in the
 * kcore_dir__PID that perf knows; and its programs, in a folder fit for --guestmount.
 */
#ifndef PERFDATA_SIDEBAND_H
#define PERFDATA_SIDEBAND_H

#include <stdint.h>

#define SIDEBAND_PREFIX "sideband__" /* then the VMM's pid */
#define SIDEBAND_MOUNT "guestmount"
#define SIDEBAND_EVENT "guestcc-sideband"

/* Numbers below perf's own, so that these records end in a sample id and are sorted by time. */
enum sideband_record {
	SIDEBAND_RECORD_VCPU = 62,
	SIDEBAND_RECORD_SPACE = 63,
};

#define SIDEBAND_RATIO_ONE (1ULL << 48)

/* From now on, the guest's TSC is the host's times @ratio / SIDEBAND_RATIO_ONE, plus @offset. */
struct sideband_vcpu {
	int32_t vcpu, tid;
	uint64_t offset, ratio;
};

/* From now on, this page of page tables is that of the process, or of none that we know if -1. */
struct sideband_space {
	uint64_t cr3;
	int64_t pid;
};

#endif
