/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the sideband records say of the host and of each guest: threads, mappings, who ran where,
 * and changes to kernel code. A trace needs their history, so that any part of it can be decoded
 * at any time, by any thread; samples, which come in order, need only the present.
 */
#ifndef PERFDATA_MACHINE_H
#define PERFDATA_MACHINE_H

#include "perfdata/maps.h"
#include "perfdata/record.h"

#define PERF_HOST (-1) /* as a machine's pid */
#define PERF_CPUS_MAX 16384

/* A file that some mapping shows, or a piece of kernel code that has a name but no file. */
struct perf_dso {
	char *path;
	struct build_id build_id;
	struct perf_machine *machine;
	bool is_symbol; /* from a KSYMBOL record: @path names the function */
	struct perf_image *image; /* see perfdata/image.h */
};

struct perf_switch {
	uint64_t time;
	int32_t pid, tid; /* who runs from now on */
	bool is_early; /* announced by the thread that leaves, which still runs a little */
};

/* One byte of kernel code. */
struct perf_poke {
	uint64_t time;
	uint8_t before, after;
};

struct perf_machine {
	int32_t pid; /* the VMM's, or PERF_HOST */
	GHashTable *threads, *dsos, *build_ids;
	GPtrArray *cpus; /* timelines of struct perf_switch; a guest's are its vCPUs */
	GHashTable *vcpus; /* a host tid -> the vCPU that it runs, plus one */
	GHashTable *spaces; /* a page of CR3 -> a timeline of the processes that had it */
	bool has_sideband; /* of a guest: we know its processes */
	bool is_explained; /* the user has heard that we do not */
	char code_comm[24]; /* what perf calls its threads under --guest-code */

	struct perf_dso kernel;
	struct perf_maps *modules;
	GHashTable *pokes; /* &address -> a timeline of struct perf_poke */
	char *anchor; /* the name of a kernel symbol, such as "_text", */
	uint64_t anchor_addr; /* and where it was */
	uint64_t text_start; /* or 0 */
	uint64_t kernel_start; /* the lowest kernel address */
};

struct perf_machines {
	struct perf_machine *host;
	GHashTable *guests; /* by pid */
	GStringChunk *comms;
	GPtrArray *processes;
	uint64_t serial;
	bool keep_history;
	bool has_early_switches;
};

/* A thread at one moment. */
struct perf_thread {
	int32_t pid, tid;
	const char *comm; /* NULL if unknown; equal names are the same pointer */
	const struct perf_maps *maps;
};

void perf_machines_init(struct perf_machines *all, bool keep_history);
void perf_machines_release(struct perf_machines *all);

/* Makes the machine if it is new. */
struct perf_machine *perf_machines_get(struct perf_machines *all, int32_t pid);
struct perf_machine *perf_machines_find_guest(const struct perf_machines *all, int32_t pid);

/* Takes @file's build ids and vCPU threads. @guest is the VM in which it was recorded, or PERF_HOST. */
void perf_machines_add_file(struct perf_machines *all, const struct perf_file *file, int32_t guest);
/* Returns false if the record is too short. */
bool perf_machines_apply(struct perf_machines *all, const struct perf_record *record);

/* A 32-bit kernel has the addresses from the start of the gigabyte in which its @text is. */
void perf_machine_place_kernel(struct perf_machine *machine, uint64_t text);
void perf_machine_set_vcpu(struct perf_machine *guest, int32_t tid, int32_t vcpu);
/* By the id index or else by the thread's name; -1 if neither says. */
int32_t perf_machine_vcpu(const struct perf_machine *guest, const struct perf_thread *host_thread);

/* Both lower @until, if given, to the time at which the answer may change. @pid may be -1. */
struct perf_thread perf_machine_thread(const struct perf_machine *machine, int32_t pid, int32_t tid,
				       uint64_t time, uint64_t *until);
/* The process that has this CR3, or -1. */
int32_t perf_machine_cr3_pid(const struct perf_machine *guest, uint64_t cr3, uint64_t time,
			     uint64_t *until);

static inline GArray *perf_machine_switches(const struct perf_machine *machine, int32_t cpu)
{
	return (uint32_t)cpu < machine->cpus->len ? machine->cpus->pdata[cpu] : NULL;
}

#endif
