/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings of guests, read along with the host's as if they had been injected into it. */
#ifndef PERFDATA_GUEST_H
#define PERFDATA_GUEST_H

#include "perfdata/machine.h"
#include "perfdata/reader.h"
#include "perfdata/tsc_map.h"

struct guest_data {
	char *path;
	int32_t pid;
	struct perf_file file;
	struct tsc_map tsc; /* from the guest's TSC to the host's */
	bool is_sideband; /* recorded by us from the host, so its times are the host's TSC already */
	int32_t vcpu_count;
};

/* "PATH,PID[,OFFSET[,SCALE]]". Appends a struct guest_data to *@guests, which it makes if need be. */
int guest_data_parse(GPtrArray **guests, const char *text, struct error *err);
/* Appends those that "guestcc record --pt" left in @dir. */
void guest_data_find(GPtrArray **guests, const char *dir);
/* Also gives the guest's machine its build ids, and its vCPUs if the sideband has them. */
int guest_data_open(struct guest_data *guest, struct perf_machines *machines, struct error *err);

/* Turns a record of the guest's file into one of the host's, but for its bytes and its CPU. */
void guest_data_convert(const struct guest_data *guest, const struct perf_clock *host,
			struct perf_record *record);

/* All records of the host and those of the kernel in each guest, in the order of time. */
struct merged_reader {
	struct merged_input *inputs;
	unsigned int count;
	struct merged_input *given;
	const struct perf_machines *machines;
	GHashTable *host_cpus; /* a vCPU, with its VM -> the CPU that last ran it, plus one */
	int status;
	struct error fault;
};

/* @guests may be NULL. */
void merged_reader_init(struct merged_reader *reader, struct perf_file *host,
			const GPtrArray *guests, const struct perf_machines *machines);
/* As perf_reader_next(). Sets @from to the guest that the record came from, or NULL. */
int merged_reader_next(struct merged_reader *reader, struct perf_record **record,
		       struct guest_data **from, struct error *err);
void merged_reader_release(struct merged_reader *reader);

#endif
